"""The sampler, against the processors of transformers."""

import unittest

import numpy as np
import torch
import transformers
from tiny_language import VOCABULARY, compute_logits, draw_prompt, generate_greedily, make_model

DRAWS = 1500
# In the order in which they apply.
PROCESSORS = {
    "repetition_penalty": transformers.RepetitionPenaltyLogitsProcessor,
    "temperature": transformers.TemperatureLogitsWarper,
    "top_k": transformers.TopKLogitsWarper,
    "top_p": transformers.TopPLogitsWarper,
    "min_p": transformers.MinPLogitsWarper,
}


class Sampling(unittest.TestCase):
    def test_draws_follow_the_distribution(self):
        model, start = make_model(), draw_prompt(6)
        logits = compute_logits(start)[-1:]
        for options in (
            {"temperature": 1.0},
            {"temperature": 0.4},
            {"temperature": 2.0, "top_k": 7},
            {"temperature": 0.8, "top_p": 0.6},
            {"temperature": 1.0, "min_p": 0.2},
            {"temperature": 1.5, "top_k": 20, "top_p": 0.7, "min_p": 0.1},
            {"temperature": 1.0, "top_k": 40, "repetition_penalty": 3.0},
        ):
            scores = logits
            for name, processor in PROCESSORS.items():
                if name in options:
                    scores = processor(options[name])(torch.tensor([start]), scores)
            expected = DRAWS * scores[0].softmax(0).numpy()
            requests = [
                model.submit(start, max_new_tokens=1, seed=seed, **options) for seed in range(DRAWS)
            ]
            counts = np.bincount([x.result().tokens[0] for x in requests], minlength=VOCABULARY)
            with self.subTest(**options):
                self.assertEqual(counts[expected == 0].sum(), 0)
                # Pearson's test, at five standard deviations, with the rare tokens as one.
                is_common = expected >= 10
                found, wanted = (
                    np.append(x[is_common], x[~is_common].sum()) for x in (counts, expected)
                )
                deviation = ((found - wanted) ** 2 / np.maximum(wanted, 1)).sum()
                self.assertLess(deviation, len(found) + 5 * (2 * len(found)) ** 0.5)

    def test_the_narrowest_settings_are_greedy(self):
        model, prompt = make_model(), draw_prompt(5)
        expected = generate_greedily(prompt, 8)
        for options in {"top_k": 1}, {"top_p": 0}, {"min_p": 1}, {"temperature": 1e-6}:
            (result,) = model.generate([prompt], 8, **{"temperature": 2, **options})
            self.assertEqual(result.tokens, expected, options)

    def test_the_penalty_covers_the_prompt_and_the_new_tokens(self):
        model, prompts = make_model(max_sequences=2), [draw_prompt(x) for x in (3, 90, 40)]
        for penalty in 0.5, 2.0:
            results = model.generate(prompts, 40, repetition_penalty=penalty)
            expected = [generate_greedily(x, 40, repetition_penalty=penalty) for x in prompts]
            self.assertEqual([x.tokens for x in results], expected)
            self.assertNotEqual(expected, [generate_greedily(x, 40) for x in prompts])

    def test_only_a_seed_repeats_a_draw(self):
        model = make_model()
        for seed, count in (None, 3), (7, 1):
            results = model.generate([[1]] * 3, 12, temperature=2, seed=seed)
            self.assertEqual(len({tuple(x.tokens) for x in results}), count)

    def test_log_probabilities_are_the_models_own(self):
        model, prompts = make_model(), [draw_prompt(200), draw_prompt(180), [4]]
        model.generate(prompts, 1)  # Their pages are now cached.
        options = {"temperature": 0.7, "top_k": 9, "repetition_penalty": 1.2}
        for count in 0, 5:
            results = model.generate(prompts, count, logprobs=True, prompt_logprobs=True, **options)
            for prompt, result in zip(prompts, results, strict=True):
                tokens = prompt + result.tokens
                table = compute_logits(tokens).log_softmax(-1)
                expected = [np.nan, *table[range(len(tokens) - 1), tokens[1:]]]
                found = result.prompt_logprobs + result.logprobs
                np.testing.assert_allclose(found, expected, atol=2e-4)
