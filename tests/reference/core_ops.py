"""Prints the ops that the installed TensorFlow can run on a CPU.

Run under TensorFlow 2.18, it gives after_tf/serving/core_ops.txt.
"""

from tensorflow.python.framework import kernels

if __name__ == "__main__":
    registered = kernels.get_all_registered_kernels().kernel
    names = {kernel.op for kernel in registered if kernel.device_type in ("CPU", "DEFAULT")}
    print("\n".join(sorted(name for name in names if not name.startswith("_"))))
