"""What ``--dry-run`` does with a lump job."""

from .inputs import check_sizes, model_of, read_all
from .settings import LumpSettings


def check(settings: LumpSettings) -> list[str]:
    """Read the inputs and test the job against them. Of MD files, only the ends are read."""
    data, remarks = settings.data, []
    if data.has_frames:
        from .md.frames import check_frames

        remarks = check_frames(settings)
        if not data.trajectories:
            return remarks
    trajectories = read_all(data) if data.trajectories else None
    prepared = model_of(trajectories, data, settings.lag, settings.estimator, settings.lumpings)
    check_sizes(settings, prepared.chain)
    return [*remarks, *prepared.remarks]
