"""A dense digit classifier in Keras on generated data: 100 steps an epoch."""

import sys
import time

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(0)
images = rng.random((3200, 784), dtype=np.float32)
labels = rng.integers(0, 10, 3200)
dense = tf.keras.layers.Dense
model = tf.keras.Sequential([dense(128, "relu"), dense(128, "relu"), dense(10, "softmax")])
model.compile("adam", "sparse_categorical_crossentropy")
model.fit(images, labels, batch_size=32, verbose=0)
start = time.perf_counter()
model.fit(
    images, labels, batch_size=32, epochs=int(sys.argv[1]) if len(sys.argv) > 1 else 5, verbose=0
)
print(f"seconds {time.perf_counter() - start:.4f}")
