"""From a job file to a run folder: settings, the manifest, and what is stored."""
