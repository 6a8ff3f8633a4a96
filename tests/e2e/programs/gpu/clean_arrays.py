"""CuPy reaches the driver through its own runtime, compiles kernels as it goes, and keeps pools of memory."""
import importlib

cupy = importlib.import_module("cupy")

square = cupy.arange(1 << 16, dtype="f").reshape(256, 256) * 0
with cupy.cuda.Stream(non_blocking=True) as stream:
    stream.wait_event(cupy.cuda.Stream.null.record())
    for _ in range(20):
        square = cupy.asarray((square @ square).get())
    assert not square.get().any() and float(square.sum()) == 0
