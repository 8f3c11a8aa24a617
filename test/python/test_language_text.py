"""Texts, chats, saved folders and the command."""

import dataclasses
import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import hidet_mlir as hm
import tokenizers
import transformers
from hidet_mlir.language import settings
from hidet_mlir.language.text import GrowingText, Tokenizer
from support import DEVICE
from tiny_language import generate_greedily, get_original, make_model, make_tokenizer

CHAT = [{"role": "user", "content": "{{ größer }}"}]
WITHOUT_TORCH = """
import json, sys
sys.modules["torch"] = None
import hidet_mlir as hm
model = hm.LanguageModel.load(sys.argv[1])
print(json.dumps([x.text for x in model.generate(json.loads(sys.argv[2]), max_new_tokens=9)]))
"""


class Texts(unittest.TestCase):
    def test_a_text_and_a_chat_are_encoded_as_the_tokenizer_does(self):
        model, tokenizer = make_model(), make_tokenizer()
        template = {"ending": "!"}
        chat = tokenizer.apply_chat_template(CHAT, add_generation_prompt=True, **template)
        results = model.generate(["日本語 text", CHAT], 10, template=template)
        for result, given in zip(results, (tokenizer("日本語 text"), chat), strict=True):
            self.assertEqual(result.tokens, generate_greedily(given["input_ids"], 10))
            self.assertEqual(result.text, tokenizer.decode(result.tokens, skip_special_tokens=True))
        self.assertEqual(model.generate(CHAT, 10, template=template), results[1:])
        with self.assertRaisesRegex(hm.Error, "template refuses the chat: no such role"):
            model.generate([[{"role": "bad"}]])

    def test_only_the_start_of_a_sequence_gets_special_tokens(self):
        model = make_model()
        model.add_sequence(1)
        model.generate("a", 0, sequence=1)
        model.generate("b", 0, sequence=1)
        self.assertEqual(model.get_length(1), 3)

    def test_pieces_add_up_to_the_text(self):
        model = make_model()
        for seed in range(20):
            options = {"max_new_tokens": 40, "temperature": 3, "seed": seed}
            pieces = list(model.stream("x", **options))
            self.assertEqual("".join(pieces), model.generate("x", **options)[0].text)
            self.assertGreater(len(pieces), 5)

    def test_a_stop_text_ends_the_text_before_it(self):
        model = make_model()
        for seed in range(20):
            options = {"max_new_tokens": 60, "temperature": 3, "seed": seed}
            (whole,) = model.generate("x", **options)
            options["stop"] = ["never", stop := whole.text[15:18]]
            model.add_sequence(seed)
            (result,) = model.generate("x", sequence=seed, **options)
            self.assertEqual(result.text, whole.text[: whole.text.index(stop)])
            self.assertEqual(result.finish_reason, "stop")
            self.assertLess(len(result.tokens), 40)
            self.assertEqual(result.tokens, whole.tokens[: len(result.tokens)])
            self.assertEqual(model.get_length(seed), 2 + len(result.tokens))
            self.assertEqual("".join(model.stream("x", **options)), result.text)

    def test_special_tokens_can_stop_a_text_or_stay_in_it(self):
        model, options = make_model(), {"temperature": 50, "skip_special_tokens": False}
        results = [model.generate([1], 200, seed=seed, **options)[0] for seed in range(8)]
        seed, whole = next(x for x in enumerate(results) if 0 in x[1].tokens)
        (result,) = model.generate([1], 200, stop="<s>", seed=seed, **options)
        self.assertEqual(result.tokens, whole.tokens[: whole.tokens.index(0) + 1])
        self.assertEqual(result.text, whole.text[: whole.text.index("<s>")])

    def test_a_default_length_gives_way_to_the_room(self):
        parts = make_model()._parts
        for default, count in (2048, 18), (5, 5):
            changed = dataclasses.replace(parts, defaults={"max_new_tokens": default})
            (result,) = hm.LanguageModel(changed, {"max_length": 20}).generate([1, 2])
            self.assertEqual(len(result.tokens), count)

    def test_pieces_that_begin_with_spaces_and_fall_back_to_bytes(self):
        words = ["<s>", "▁", "▁is", "▁a", ",", *(f"<0x{byte:02X}>" for byte in range(256))]
        core = tokenizers.Tokenizer(
            tokenizers.models.Unigram([(x, -1) for x in words], 0, byte_fallback=True)
        )
        core.add_special_tokens(["<s>"])
        core.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
        steps = tokenizers.decoders
        core.decoder = steps.Sequence(
            [steps.Replace("▁", " "), steps.ByteFallback(), steps.Fuse(), steps.Strip(" ", 1)]
        )
        tokenizer = Tokenizer(core.to_str(), self.fail)
        self.assertEqual(tokenizer.encode_more(", a"), [4, 3])
        for before, tokens, expected in (
            ([3], [2, 0, 3], " is a"),
            ([5 + 0x97], [5 + x for x in "日".encode()], "日"),
            ([], [2, 1, 3], "is  a"),
            ([], [2, *(5 + x for x in "日本".encode()[:4])], "is日\ufffd"),
            ([], [*(5 + x for x in b"\n\xf0\x9f"), 3], "\n\ufffd\ufffd a"),
        ):
            self.assertEqual(GrowingText(tokenizer, before, [], True).get_final(tokens), expected)

    def test_the_defaults_are_the_generation_configs(self):
        def read(**fields):
            return settings.read_defaults(transformers.GenerationConfig(**fields))

        self.assertEqual(read(eos_token_id=[1, 2]), {"stop_tokens": [1, 2], "stop": []})
        sampling = read(do_sample=True, top_p=0.9, repetition_penalty=1.1)
        wanted = {"temperature": 1, "top_k": 50, "top_p": 0.9, "repetition_penalty": 1.1}
        self.assertEqual(sampling, read() | wanted)
        with self.assertWarnsRegex(UserWarning, "not applied: num_beams"):
            read(num_beams=4)


class Folders(unittest.TestCase):
    def setUp(self):
        place = tempfile.TemporaryDirectory()
        self.addCleanup(place.cleanup)
        self.folder = Path(place.name, "größer $(x) model")

    def run_python(self, *arguments, given=""):
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(
            command, input=given.encode(), capture_output=True, timeout=120, check=False
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.decode()

    def test_a_saved_model_generates_without_pytorch(self):
        model, prompts = make_model(), ["text", CHAT, [1, 2]]
        model.save(self.folder)
        hm.LanguageModel.load(self.folder).save(self.folder.with_name("again"))
        found = self.run_python(
            "-c", WITHOUT_TORCH, self.folder.with_name("again"), json.dumps(prompts)
        )
        self.assertEqual(json.loads(found), [x.text for x in model.generate(prompts, 9)])

    def test_the_command_keeps_the_history(self):
        model, chat, expected = make_model(), [{"role": "system", "content": "be brief"}], ""
        model.save(self.folder)
        for line in "one", "two":
            chat.append({"role": "user", "content": line})
            chat.append({"role": "assistant", "content": model.generate(chat, 5)[0].text})
            expected += chat[-1]["content"] + "\n"
        flags = ["--max-new-tokens=5", "--system=be brief"]
        command = ["-X", "utf8", "-m", "hidet_mlir.language.chat", self.folder, *flags]
        self.assertEqual(self.run_python(*command, given="one\n\ntwo\n"), expected)

    def test_a_folder_with_no_tokenizer_serves_tokens(self):
        get_original().save_pretrained(self.folder)
        model = hm.LanguageModel.from_pretrained(self.folder, device=DEVICE)
        with self.assertRaisesRegex(hm.Error, "holds other files"):
            model.save(self.folder)
        with self.assertRaisesRegex(hm.Error, "has no language_model.json"):
            hm.LanguageModel.load(self.folder)
        model.save(self.folder / "saved")
        for each in model, hm.LanguageModel.load(self.folder / "saved"):
            (result,) = each.generate([[5, 6]], max_new_tokens=4, temperature=0)
            self.assertEqual((result.text, result.tokens), (None, generate_greedily([5, 6], 4)))
            with self.assertRaisesRegex(hm.Error, "a text needs a tokenizer"):
                each.generate(["text"])

    def test_saving_again_leaves_nothing_of_the_earlier_model(self):
        model, plain = make_model(), make_tokenizer()
        model.save(self.folder)
        (self.folder / "notes.txt").write_text("mine")
        plain.chat_template = None
        parts = dataclasses.replace(model._parts, tokenizer=Tokenizer.wrap(plain))
        hm.LanguageModel(parts, {}).save(self.folder)
        with self.assertRaisesRegex(hm.Error, "has no chat template"):
            hm.LanguageModel.load(self.folder).generate(CHAT)
        self.assertEqual((self.folder / "notes.txt").read_text(), "mine")

    def test_a_damaged_folder_names_its_file(self):
        model = make_model()
        for name, text, message in (
            ("language_model.json", "{", "language_model.json: Expecting"),
            ("language_model.json", '{"version": 2}', "it has the version 2"),
            ("language_model.json", '{"version": 1}', "it lacks the field 'defaults'"),
            ("tokenizer.json", "{}", "cannot load .*tokenizer.json"),
            ("step.hidet", "", "step.hidet"),
        ):
            model.save(self.folder)
            (self.folder / name).write_text(text)
            with self.subTest(message), self.assertRaisesRegex(hm.Error, message):
                hm.LanguageModel.load(self.folder)
