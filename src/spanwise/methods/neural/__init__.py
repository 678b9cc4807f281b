from spanwise.methods.model import Method

NEURAL: tuple[Method, ...] = ()
