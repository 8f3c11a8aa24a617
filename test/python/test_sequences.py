"""Generation and the state store, from Python. The numeric tests go deeper into both."""

import hidet_mlir as hm
import numpy as np
from hidet_mlir import ops
from test_graph import DEVICE, GraphCase, normal

TABLE, HEAD = normal(50, 32), normal(32, 50)


def make_decoder():
    """One attention over embeddings, with its past keys and values as inputs."""
    tokens = hm.symbol(["batch", "seq"], "int64")
    pasts = [hm.symbol(["batch", 1, "past", 32]) for _ in range(2)]
    new = ops.reshape(ops.take(TABLE, tokens), ["batch", 1, "seq", 32])
    keys, values = (ops.concat([past, new], 2) for past in pasts)
    rows, columns = (
        ops.apply("Range", *(ops.reshape(ops.dims([x]), []) for x in (start, "past + seq", 1)))
        for start in ("past", 0)
    )
    scores = new @ ops.transpose(keys, [0, 1, 3, 2]) * 0.03125
    masked = ops.where(columns <= ops.reshape(rows, ["seq", 1]), scores, -np.inf)
    logits = ops.reshape(ops.softmax(masked) @ values, ["batch", "seq", 32]) @ HEAD
    return hm.trace_from([logits, keys, values], [tokens, *pasts])


def compute_logits(tokens):
    rows = TABLE[tokens].astype(np.float64)
    odds = np.exp(rows @ rows[-1] * 0.03125)
    return odds / odds.sum() @ rows @ HEAD


class Sequences(GraphCase):
    def test_decoder(self):
        decoder = hm.Decoder(make_decoder().with_cache().build(DEVICE, mma="simt"), 2, 16)
        decoder.add_sequence(7)
        self.assert_close(decoder.forward([7], [[1, 2, 3]])[0], compute_logits([1, 2, 3]))
        decoder.fork_sequence(7, -(2**40))
        decoder.popn(7, 2)
        expected = [[1, 4], [1, 2, 3, 5, 6]]
        for tokens in expected * 3:
            tokens.append(int(compute_logits(tokens).argmax()))
        generated = decoder.generate([7, -(2**40)], [[4], [5, 6]], 3)
        self.assertEqual(generated, [tokens[-3:] for tokens in expected])
        with self.refuses("no room"):
            decoder.generate([7], [[1]], 30)
        self.assertEqual(decoder.get_length(7), 4)
        with self.refuses("64 bits"):
            decoder.remove_sequence(2**64 + 7)
        with self.refuses("integers"):
            decoder.forward([7], [[1.5]])

    def test_a_plain_model_is_no_decoder(self):
        with self.refuses("cache"):
            hm.Decoder(hm.trace_from(self.layer).build(DEVICE), 2, 16)

    def test_state_store(self):
        initial, values = normal(3), normal(1, 3)
        store = hm.StateStore([initial], layers=2, capacity=2, history=2, device=DEVICE)

        def step(sequences):
            store.begin_forward(sequences, [1] * len(sequences))
            return store.get(1, 0)

        store.add_sequence(1)
        np.testing.assert_array_equal(step([1]), [initial])
        store.set(1, 0, values)
        store.end_forward()
        store.fork_sequence(1, 2)
        store.popn(1, 1)
        self.assertEqual([store.get_length(1), store.get_length(2)], [0, 1])
        np.testing.assert_array_equal(store.debug_get(1, 0, 2), values[0])
        np.testing.assert_array_equal(store.debug_get(0, 0, 2), initial)
        np.testing.assert_array_equal(step([2, 1]), [values[0], initial])
        out = np.empty((2, 3), np.float32)
        self.assertIs(store.get(0, 0, out), out)
        np.testing.assert_array_equal(out, [initial, initial])
        store.clear()
        with self.refuses("sequence"):
            store.remove_sequence(1)
