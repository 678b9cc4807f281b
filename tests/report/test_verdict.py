import frames

import spanwise
from spanwise.report.verdict import alarm_lines


def test_no_alarm_is_never_said_beside_a_named_damage():
    model = spanwise.method().adapt(frames.reference(), frames.records())
    healthy = frames.records(["healthy"], seed=1)
    assert alarm_lines(model.predict(healthy).to_frame(), model)[0].startswith("No alarm")
    assert alarm_lines(model.predict(healthy + frames.records(["cracked"], 1)).to_frame(), model) == []
