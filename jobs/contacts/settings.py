"""The keys of a contacts job file."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from ...common.blocks import Block
from ...contacts.files.checks import Exemption, checked
from ...contacts.files.esm_weights import DEFAULT_MODEL
from ...engine.boosting import Boosting
from ..circuits.settings import CIRCUITS_AS_RELEASED, CircuitSettings
from ..settings import InputPath, as_list, job_folder

SECOND_STAGE = "second stage"

Group = Literal["svmcon", "coevolution", "esm"]
TEST = "test"
_FEWEST_FAMILIES = 100


class Sources(Block):
    """Where the files of some chains are."""

    structures: InputPath = Field(description="Folder of ID.pdb or ID.cif files, gzipped or not.")
    alignments: InputPath | None = Field(
        None, description="Folder of ID.a3m (or .a2m, .sto, .fasta, .aln); else sequences alone."
    )
    matrices: dict[str, InputPath] = Field(
        {}, description="Your own L x L features: by name, a folder of ID.mat, .csv or .npy."
    )
    classes: InputPath | None = Field(
        None, description="Table with the columns id and class, for scores by class (SCOP, say)."
    )


class FurtherSet(Sources):
    """More chains to score, such as a CASP round."""

    test: InputPath = Field(description="The chains' ids, one a line.")


class ContactData(Sources):
    """The proteins."""

    train: InputPath = Field(description="Training ids, one a line. 1abc_A is chain A of 1abc.")
    test: InputPath | None = Field(None, description="Test ids, which never steer training.")
    test_sets: dict[str, FurtherSet] = Field({}, description="Further test sets, by name.")
    accept: Annotated[list[Exemption], BeforeValidator(as_list)] = Field(
        [], description="Checks of the files' content to overrule, in every set."
    )

    @field_validator("accept")
    @classmethod
    def _consistent(cls, accept: list[Exemption]) -> list[Exemption]:
        checked(accept)
        return accept

    @model_validator(mode="after")
    def _sets_match(self) -> Self:
        if TEST in self.test_sets:
            raise ValueError(f"the name {TEST} in test_sets is taken by data.test")
        for name, further in self.test_sets.items():
            if further.matrices.keys() != self.matrices.keys():
                raise ValueError(f"test_sets.{name} must name the same matrices as data")
        return self

    def tests(self) -> dict[str, tuple[Sources, Path]]:
        """Return each test set's folders and id list, by name."""
        sets: dict[str, tuple[Sources, Path]] = {TEST: (self, self.test)} if self.test else {}
        return sets | {name: (further, further.test) for name, further in self.test_sets.items()}


class Esm(Block):
    """The language model behind the esm features."""

    model: str = Field(DEFAULT_MODEL, description="An ESM-2 name on Hugging Face, or a folder.")
    cache: Path | None = Field(
        None, description="Folder that keeps attention maps for later runs (0.6 kB x length^2)."
    )

    @field_validator("model")
    @classmethod
    def _folder_or_name(cls, model: str, info: ValidationInfo) -> str:
        folder = job_folder(info) / Path(model).expanduser()
        return str(folder) if folder.is_dir() else model

    @field_validator("cache")
    @classmethod
    def _beside_job_file(cls, cache: Path | None, info: ValidationInfo) -> Path | None:
        return cache and job_folder(info) / cache.expanduser()


class ContactSettings(CircuitSettings):
    """Learns to predict which residues of a protein touch."""

    data: ContactData = Field(description="The proteins.")
    features: Annotated[list[Group], BeforeValidator(as_list), Field(min_length=1)] | None = Field(
        None,
        description="Any of svmcon, coevolution and esm. The default is the first two; "
        "with the preset, svmcon.",
    )
    atom: Literal["CB", "CA"] | None = Field(
        None,
        description="The atoms that must be under 8 angstroms apart. The default is CB (CA for "
        "glycine); with the preset, CA.",
    )
    contact_share: float = Field(
        0.35, gt=0, lt=1, description="Non-contacts are sampled until contacts are this share."
    )
    esm: Esm = Field(
        {}, validate_default=True, description="The language model of the esm features."
    )
    second_stage: bool | None = Field(
        None,
        description="Trains a second committee that corrects the main one's map. Left out, it is "
        f"trained if there are at least {_FEWEST_FAMILIES} training families, and neither the "
        "preset, max_rules nor pool is set.",
    )
    second_stage_chains: int = Field(
        100,
        ge=1,
        description="The second stage learns from as many quarters of the training chains as hold "
        "this number. More are a little more accurate, and slower.",
    )

    @model_validator(mode="after")
    def _second_stage_fits(self) -> Self:
        if self.second_stage and (self.preset or self.max_rules or self.pool):
            raise ValueError("second_stage cannot be combined with preset, max_rules or pool")
        if SECOND_STAGE in self.treatments and self.second_stage is not False:
            raise ValueError(f"the treatment name {SECOND_STAGE} is taken")
        return self

    def second_learner(self, families: int) -> Boosting | None:
        """Return the main committee's parameters, if a second stage is to follow it."""
        usual = families >= _FEWEST_FAMILIES and not (self.max_rules or self.pool)
        wanted = usual if self.second_stage is None else self.second_stage
        main = next(iter(self.learners().values()))
        return main if wanted and isinstance(main, Boosting) else None

    @property
    def groups(self) -> list[str]:
        """The feature groups, in a fixed order."""
        chosen = self.features or (["svmcon"] if self.preset else ["svmcon", "coevolution"])
        return [group for group in ("svmcon", "coevolution", "esm") if group in chosen]

    @property
    def contact_atom(self) -> Literal["CB", "CA"]:
        """The atom that defines a contact."""
        return self.atom or ("CA" if self.preset else "CB")


SETTINGS = ContactSettings
AS_RELEASED: dict[str, Any] = CIRCUITS_AS_RELEASED | {
    "data.accept": ["nucleotide-letters", "odd-geometry", "first-row", "repeated-files"],
    "second_stage": False,
}
EXAMPLE = {
    "data": {
        "structures": "structures",
        "alignments": "alignments",
        "train": "train.txt",
        "test": "test.txt",
    }
}
