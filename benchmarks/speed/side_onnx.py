"""ONNX Runtime's side of an inference case, on the CPU."""

import os

import numpy as np
import onnxruntime

from benchmarks.speed.cases import given_case, report

if __name__ == "__main__":
    case, options = given_case(), onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(case.file("onnx"), options, ["CPUExecutionProvider"])
    inputs = {session.get_inputs()[0].name: np.load(case.file("input.npy"))}
    report(case, lambda: session.run(None, inputs)[0])
