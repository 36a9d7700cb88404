"""`report`."""

import sensewalk as sw
from sensewalk.cli.app import app, show
from sensewalk.cli.options import HERE, JsonFlag, PageOutput, StudyOption
from sensewalk.support.words import counted


@app.command()
def report(
    output: PageOutput = None,
    study: StudyOption = HERE,
    as_json: JsonFlag = False,
) -> None:
    """Write the walk explorer: every walk's quality, and its signals on one time axis, linked to a map."""
    done = sw.report_sessions(study, output=output)
    text = (
        f"Wrote {done.path}: {counted(done.sessions, 'session')} in {counted(done.walks, 'walk')}. "
        f"Open it in a browser.\nThe walks' pages are in {done.pages}, so keep the two together."
    )
    show(done, text, as_json=as_json)
