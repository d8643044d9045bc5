from ..repeats import method_fixture, model_fixture

# Grad2Task is a ProtoNet, so it runs ProtoNet's code too.
method, model = method_fixture("tart", "grad2task"), model_fixture()
