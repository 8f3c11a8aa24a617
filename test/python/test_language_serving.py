"""Requests, sequences and pages."""

import random
import threading
import unittest

import hidet_mlir as hm
import numpy as np
from support import DEVICE, EXHAUSTIVE
from tiny_language import (
    PAGE,
    VOCABULARY,
    WINDOW,
    compute_logits,
    count_used,
    draw_prompt,
    generate_greedily,
    get_original,
    make_model,
)


def count_computed(model):
    return model.statistics["computed_tokens"]


class Steps(unittest.TestCase):
    def test_unequal_prompts_share_steps_with_no_padding(self):
        model = make_model(step_tokens=16)
        prompts = [draw_prompt(length) for length in (1, 5, 16, 17, 50)]
        results = model.generate(prompts, max_new_tokens=12)
        self.assertEqual([x.tokens for x in results], [generate_greedily(x, 12) for x in prompts])
        self.assertEqual({x.finish_reason for x in results}, {"length"})
        self.assertEqual(count_computed(model), sum(len(x) + 11 for x in prompts))
        self.assertLess(model.statistics["steps"], 20)
        self.assertEqual(count_used(model), [0, 0])

    def test_a_stop_token_ends_only_its_request(self):
        model, prompt = make_model(), draw_prompt(7)
        whole = generate_greedily(prompt, 9)
        stopped = model.submit(prompt, stop_tokens=whole[3])
        self.assertEqual(model.generate(prompt, 9)[0].tokens, whole)
        self.assertEqual(stopped.result().tokens, whole[: whole.index(whole[3]) + 1])
        self.assertEqual(stopped.result().finish_reason, "stop")

    def test_by_default_it_writes_as_much_as_fits(self):
        for limits, count in ({"max_length": 20}, 15), ({"cache_tokens": 16}, 12):
            (result,) = make_model(**limits).generate([draw_prompt(5)])
            self.assertEqual(result.tokens, generate_greedily(draw_prompt(5), count))

    def test_requests_wait_for_pages(self):
        model = make_model(cache_tokens=48)
        prompts = [draw_prompt(6, seed) for seed in range(6)]
        results = model.generate(prompts, max_new_tokens=30)
        self.assertEqual([x.tokens for x in results], [generate_greedily(x, 30) for x in prompts])
        self.assertGreater(model.statistics["preemptions"], 0)

    def test_a_pool_grows_and_keeps_its_pages(self):
        model = make_model()
        first = model.statistics["pools"][0]["allocated"]
        sequences = range(first * PAGE // 200 + 2)
        for sequence in sequences:
            model.add_sequence(sequence)
        model.forward(sequences, [draw_prompt(200, each) for each in sequences])
        self.assertGreater(model.statistics["pools"][0]["allocated"], first)
        before = count_computed(model)
        (result,) = model.generate([[1]], 3, sequence=0)
        self.assertEqual(result.tokens, generate_greedily([*draw_prompt(200), 1], 3))
        self.assertEqual(count_computed(model) - before, 3)

    def test_a_nan_fails_only_its_request(self):
        original = get_original()
        broken = type(original)(original.config).eval()
        broken.load_state_dict(original.state_dict())
        prompt = draw_prompt(9)
        expected = generate_greedily(prompt, 6)
        bad = min(set(range(VOCABULARY)) - {*prompt, *expected})
        broken.model.embed_tokens.weight.data[bad] = float("nan")
        model = hm.LanguageModel.from_model(broken, device=DEVICE, page_size=PAGE, cache_tokens=32)
        for options in {}, {"temperature": 1}, {"temperature": 1, "top_p": 0.5}:
            failing = model.submit([bad] * 11, **options)
            self.assertEqual(list(model.stream(prompt, 6)), expected)
            with self.assertRaisesRegex(hm.Error, "after 0 new tokens: its logits hold a NaN"):
                failing.result()
        self.assertEqual(count_used(model), [0, 0])

    def test_bad_requests_are_refused_at_once(self):
        model = make_model(cache_tokens=32, max_length=100)
        model.add_sequence(1)
        for prompt, options, message in (
            ([], {}, "at least one token"),
            ([VOCABULARY], {}, f"token {VOCABULARY} is not in the vocabulary"),
            ([-1], {}, "token -1 is not in the vocabulary"),
            ([1.5], {}, "must be an integer, not 1.5"),
            ("\ud800", {}, "no valid text"),
            ([1] * 30, {"max_new_tokens": 4}, "30 tokens and 4 new ones can never fit"),
            ([1] * 30, {"max_new_tokens": 71}, "more than the model's length of 100"),
            ([1], {"max_new_tokens": -1}, "new tokens must be from 0"),
            ([1], {"temperature": -1}, "temperature must be from 0"),
            ([1], {"temperature": float("nan")}, "temperature must be a finite number"),
            ([1], {"top_p": 1.5}, "top-p must be from 0 to 1, not 1.5"),
            ([1], {"top_k": 1.5}, "top_k must be an integer"),
            ([1], {"repetition_penalty": 0}, "repetition penalty must be from"),
            ([1], {"stop": [""]}, "stop must be a text that is not empty"),
            ([1], {"sequence": 2}, "there is no sequence 2"),
            ([1], {"beams": 2}, "unknown option 'beams'"),
        ):
            with self.subTest(message), self.assertRaisesRegex(hm.Error, message):
                model.submit(prompt, **options)
        with self.assertRaisesRegex(hm.Error, "prompt 1: sequence 1 has a request"):
            model.generate([[1], [2]], sequence=1)
        self.assertEqual(model.get_length(1), 0)
        self.assertEqual([model.statistics[x] for x in ("waiting", "steps")], [0, 0])
        with self.assertRaisesRegex(hm.Error, "max_length is 300, but the model takes 256"):
            make_model(max_length=300)


class Pages(unittest.TestCase):
    def test_a_prefix_is_computed_once(self):
        model, prefix = make_model(), draw_prompt(10 * PAGE)
        prompts = [prefix + draw_prompt(2, seed) for seed in range(5)]
        results = model.generate(prompts, max_new_tokens=3)
        self.assertEqual([x.tokens for x in results], [generate_greedily(x, 3) for x in prompts])
        self.assertEqual(count_computed(model), len(prefix) + 5 * 4)

    def test_forks_share_and_popn_frees(self):
        model, tokens = make_model(), draw_prompt(10 * PAGE)
        model.add_sequence(1)
        model.forward([1], [tokens])
        in_window = -(-(WINDOW - 1) // PAGE)
        self.assertEqual(count_used(model), [10, in_window])
        model.fork_sequence(1, 2)
        self.assertEqual(count_used(model), [10, in_window])
        model.remove_sequence(1)
        model.popn(2, 4 * PAGE)
        self.assertEqual(count_used(model), [6, in_window])
        self.assertEqual(model.get_length(2), 6 * PAGE)
        expected = compute_logits([*tokens[: 6 * PAGE], 5])[-1]
        np.testing.assert_allclose(model.forward([2], [[5]])[0], expected, atol=1e-4)
        model.clear()
        self.assertEqual(count_used(model), [0, 0])

    def test_a_sequence_with_a_request_takes_no_other_call(self):
        model = make_model()
        model.add_sequence(1)
        request = model.submit([3], sequence=1)
        for call in model.remove_sequence, lambda x: model.popn(x, 0):
            with self.assertRaisesRegex(hm.Error, "sequence 1 has a request that has not ended"):
                call(1)
        next(iter(request))
        request.cancel()
        self.assertEqual(model.get_length(1), 1 + len(request.result().tokens))
        with self.assertRaisesRegex(hm.Error, "can go back by 0 to"):
            model.popn(1, 100)

    def test_a_request_for_no_tokens_holds_its_sequence_too(self):
        model = make_model()
        model.add_sequence(1)
        request = model.submit([1, 2, 3], max_new_tokens=0, sequence=1)
        with self.assertRaisesRegex(hm.Error, "sequence 1 has a request that has not ended"):
            model.generate([4], 3, sequence=1)
        self.assertEqual(request.result().tokens, [])
        (result,) = model.generate([4], 3, sequence=1)
        self.assertEqual(result.tokens, generate_greedily([1, 2, 3, 4], 3))

    def test_a_dropped_stream_is_cancelled(self):
        model = make_model()
        stream = model.stream([1, 2])
        next(stream)
        del stream
        model.stream([3])
        self.assertEqual([model.statistics[x] for x in ("running", "waiting")], [0, 0])
        self.assertEqual(count_used(model), [0, 0])


def draw_options(draw):
    options = {"max_new_tokens": draw.randint(0, 16), "seed": draw.getrandbits(64)}
    choices = {
        "temperature": 1.5,
        "top_k": draw.randint(1, 40),
        "top_p": draw.uniform(0.3, 1),
        "min_p": 0.05,
        "repetition_penalty": 1.3,
        "stop_tokens": draw.sample(range(VOCABULARY), 30),
        "prompt_logprobs": True,
    }
    return options | {name: x for name, x in choices.items() if draw.random() < 0.4}


class Crowd:
    """One user's random calls, beside a record of what each sequence should hold."""

    def __init__(self, model, seed, ids):
        self.model, self.draw, self.ids = model, random.Random(seed), ids
        self.held, self.open, self.ended = {}, [], []

    def list_idle(self):
        return sorted(self.held.keys() - {sequence for *_, sequence in self.open})

    def join(self):
        draw, idle = self.draw, self.list_idle()
        sequence = draw.choice(idle) if idle and draw.random() < 0.5 else None
        before = self.held.get(sequence, [])
        # Few prefixes, so that many are shared.
        prompt = draw_prompt(30, draw.randrange(3))[: draw.randint(0, 30)]
        prompt += draw_prompt(draw.randint(0 if before else 1, 5), draw.randrange(100))
        options = draw_options(draw)
        if len(before + prompt) + options["max_new_tokens"] <= 64:
            request = self.model.submit(prompt, sequence=sequence, **options)
            self.open.append((request, before + prompt, options, sequence))

    def finish(self):
        if self.open:
            request, prompt, options, sequence = self.open.pop(self.draw.randrange(len(self.open)))
            if self.draw.random() < 0.3:
                request.cancel()
            self.ended.append((prompt, options, request.result()))
            if sequence is not None:
                self.held[sequence] = prompt + request.result().tokens
                assert self.model.get_length(sequence) == len(self.held[sequence])

    def peek(self):
        if self.open:
            next(iter(self.draw.choice(self.open)[0]), None)

    def change_sequences(self):
        new, idle = self.draw.choice(self.ids), self.list_idle()
        old = self.draw.choice(idle) if idle else None
        if new not in self.held and old is not None:
            self.model.fork_sequence(old, new)
            self.held[new] = self.held[old]
        elif new not in self.held:
            self.model.add_sequence(new)
            self.held[new] = []
        elif new in idle and self.draw.random() < 0.3:
            self.model.remove_sequence(new)
            del self.held[new]
        elif new in idle:
            kept = self.draw.randint(0, len(self.held[new]))
            self.model.popn(new, len(self.held[new]) - kept)
            self.held[new] = self.held[new][:kept]

    def run(self, count):
        for _ in range(count):
            calls = [self.join, self.finish, self.peek, self.change_sequences]
            self.draw.choices(calls, [4, 3, 2, 3])[0]()
        while self.open:
            self.finish()
        for sequence in self.held:
            self.model.remove_sequence(sequence)
        self.has_ended = True


class Crowds(unittest.TestCase):
    def check(self, model, crowds):
        self.assertEqual(count_used(model), [0, 0])
        for crowd in crowds:
            self.assertTrue(crowd.has_ended)
            for prompt, options, result in crowd.ended:
                (alone,) = make_model(cache_tokens=64).generate([prompt], **options)
                is_cut = result.finish_reason == "cancelled"
                count = len(result.tokens) if is_cut else None
                self.assertEqual(result.tokens, alone.tokens[:count], (prompt, options))
                if options.get("prompt_logprobs") and not is_cut:
                    tail = alone.prompt_logprobs[len(prompt) - len(result.prompt_logprobs) :]
                    np.testing.assert_allclose(result.prompt_logprobs, tail, atol=1e-4)

    def test_each_request_gets_the_tokens_that_it_gets_alone(self):
        preemptions = 0
        for seed in range(200 if EXHAUSTIVE else 6):
            draw = random.Random(seed)
            model = make_model(
                cache_tokens=draw.choice([64, 96, 400]),
                step_tokens=draw.choice([3, 16, 64]),
                max_sequences=draw.choice([2, 8]),
            )
            crowd = Crowd(model, seed, range(5))
            with self.subTest(seed=seed):
                crowd.run(120)
                self.check(model, [crowd])
            preemptions += model.statistics["preemptions"]
        self.assertGreater(preemptions, 0)

    def test_from_several_threads(self):
        model = make_model(cache_tokens=128, step_tokens=16)
        crowds = [Crowd(model, each, range(10 * each, 10 * each + 3)) for each in range(4)]
        threads = [threading.Thread(target=x.run, args=[60], daemon=True) for x in crowds]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(120)
        self.check(model, crowds)
