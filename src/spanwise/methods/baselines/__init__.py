from spanwise.methods.model import Method

BASELINES: tuple[Method, ...] = ()
