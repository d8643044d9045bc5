from ..repeats import method_fixture, model_fixture

# The Hub sees files, whatever method wrote them.
method, model = method_fixture("tart"), model_fixture()
