import gzip

import numpy as np
import pytest
from support.proteins import letters, random_sequence, relatives, write_a3m

from skerry.common.errors import InputError
from skerry.contacts.alignments import columns, read_alignment, read_queries
from skerry.contacts.files import text as files

ROWS = ["MKVLAT", "MRV-AS", "-KILGT"]
A3M = ">q\nMKVLAT\n>a\nMRVgg-AS\n>b\n-KILGT\n"
SAME_ALIGNMENT = {
    "plain.a3m": A3M,
    "mmseqs.a3m": ">q\nMKVLAT\n\0>a\nMRVgg-AS\n\0>b\n-KILGT\n\0",
    "marked.a3m": "#A3M#\n" + A3M,
    "colabfold.a3m": "#6\t1\n" + A3M + ">q\nMKVLAT\n",
    "wrapped.a3m": ">q\nMKV\nLAT\n\n>a\nMRVg\ng-AS\n>b\n-KI\nLGT",
    "hhsuite.a3m": ">ss_pred PSIPRED\nCCHHHC\n>ss_conf\n987789\n" + A3M,
    "windows.a3m": "\ufeff" + A3M.replace("\n", " \r\n"),
    "dotted.a2m": ">q\nMKV..LAT\n>a\nMRVgg-AS\n>b\n-KI..LGT\n",
    "lower-query.a2m": ">q\nmkV..LAT\n>a\nmrVgg-AS\n>b\n.kI..LGT\n",
    "gapped-query.fasta": ">q\nMKV--LAT\n>a\nMRVGG-AS\n>b\n-KI--LGT\n",
    "lower.fasta": ">q\nmkv--lat\n>a\nmrvgg-as\n>b\n-ki--lgt\n",
    "psicov.aln": "\n".join(ROWS) + "\n\n",
    "blocks.sto": "# STOCKHOLM 1.0\n#=GF ID x>y\nq MKV..\na MRVgg\nb -KI..\n#=GC RF xxx..\n\n"
    "q LAT\na -AS\nb LGT\n//\n",
}


def written(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.mark.parametrize("name", SAME_ALIGNMENT)
def test_every_form_gives_the_same_alignment(tmp_path, name):
    alignment = read_alignment(written(tmp_path, name, SAME_ALIGNMENT[name]))
    assert (alignment.sequence, letters(alignment)) == (ROWS[0], ROWS)


def test_gzip_and_upper_case_suffix(tmp_path):
    (tmp_path / "1abc.A3M.GZ").write_bytes(gzip.compress(A3M.encode()))
    (alignment,) = read_queries(tmp_path / "1abc.A3M.GZ")
    assert (alignment.name, letters(alignment)) == ("1abc", ROWS)


@pytest.mark.parametrize("other", ["RV-AS", "RV-AgS"])  # The second is as long as the query.
def test_lower_case_in_an_undotted_query_keeps_its_position(tmp_path, other):
    alignment = read_alignment(written(tmp_path, "x.a2m", f">q\nmKVLAT\n>a\n{other}\n"))
    assert letters(alignment) == ["MKVLAT", "-RV-AS"]


def test_odd_letters_become_unknown(tmp_path):
    (query,) = read_queries(written(tmp_path, "x.fa", ">p1 some protein\nmkj bouxz\nat*\n"))
    assert (query.name, query.sequence, letters(query)) == ("p1", "MKXXXXXXAT", ["MK------AT"])
    assert (
        letters(read_alignment(written(tmp_path, "x.a3m", ">q\nMKVLAT\n>a\nBJOUZT")))[1] == "-----T"
    )


def a3m_of(sequence, rows):
    return "".join(f">row\n{row}\n" for row in letters(relatives(sequence, rows)))


def test_a_remote_relative_and_a_stray_row_are_no_second_alignment(tmp_path):
    query, stranger = random_sequence(90, 1), random_sequence(90, 2)
    remote = query[:10] + stranger[10:]
    text = f">q\n{query}\n>stray\n{stranger}\n>near\nA{query[1:]}\n>remote\n{remote}\n"
    assert len(read_alignment(written(tmp_path, "x.a3m", text)).rows) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#3,3\t1,1\n" + A3M, "ColabFold complex"),
        (A3M + ">second\nMKVLATGG\n", r"row 4 \(second\)"),
        (A3M + "#6\t1\n>second\nGGGGGG\n", "second alignment from row 4"),
        (f">a\n{random_sequence(40, 1)}\n\0>b\n{random_sequence(40, 2)}\n\0", "from row 2"),
        (a3m_of(random_sequence(90, 1), 5) + a3m_of(random_sequence(90, 2), 4), "from row 6"),
        (a3m_of(random_sequence(90, 1), 5) + a3m_of(random_sequence(90, 2), 1), "from row 6"),
        (SAME_ALIGNMENT["blocks.sto"] * 2, "second alignment"),
        ("My alignment\n" + A3M, "text before"),
        (">q\nMKV1AT\n", "'1' at position 4"),
        (">q\nMK*AT\n", r"'\*' at position 3"),
        (">q\nMKVLAT\n>a\n", r"row 2 \(a\)"),
        (">q\n---\n", "no residues"),
        ("", "no sequence"),
        (">q\n" + "A" * 3001, "limit is 3,000"),
    ],
    ids=lambda value: value[:20].encode("unicode_escape").decode(),
)
def test_bad_alignments_name_their_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_alignment(written(tmp_path, "x.a3m", text))


def test_equal_lengths_could_be_either(tmp_path):
    path = written(tmp_path, "library.fasta", ">wild\nMKVLAT\n>V3I\nMKILAT\n")
    with pytest.raises(InputError, match="--as alignment or --as sequences"):
        read_queries(path)
    assert [query.name for query in read_queries(path, "sequences")] == ["wild", "V3I"]
    assert [len(query.rows) for query in read_queries(path, "alignment")] == [2]


def test_gaps_mean_an_alignment_and_unequal_lengths_separate_proteins(tmp_path):
    assert len(read_queries(written(tmp_path, "x.fasta", A3M))) == 1
    assert len(read_queries(written(tmp_path, "x.fasta", ">a\nMKVLAT\n>b\nMKVL\n"))) == 2


def test_deep_alignments_are_thinned_evenly(tmp_path, monkeypatch):
    monkeypatch.setattr(columns, "MAX_ROWS", 10)
    deep = relatives(random_sequence(200), 30, change=0.5, seed=3)
    assert len(np.unique(deep.rows, axis=0)) == 30
    assert (read_alignment(write_a3m(tmp_path / "x.a3m", deep)).rows == deep.rows[::3]).all()


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "x.a3m").open("wb") as file:
        file.truncate(files.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit"):
        read_alignment(tmp_path / "x.a3m")


def test_the_limit_holds_for_unpacked_text(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2**20)
    (tmp_path / "x.a3m.gz").write_bytes(gzip.compress(b"\n" * 2**23 + A3M.encode()))
    with pytest.raises(InputError, match="limit"):
        read_alignment(tmp_path / "x.a3m.gz")
