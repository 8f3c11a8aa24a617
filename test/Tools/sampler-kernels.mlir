// At GPT-2's vocabulary, sampling adds three launches to a decode step, or five with top-k.

// RUN: %setup
// RUN: sed 's/260/50257/g' %S/../Formats/Inputs/version1-decoder.mlir > decoder.mlir
// DEFINE: %{sampling} =
// DEFINE: %{count} = %with_mock_gpu hidet-run decoder.mlir --fp16 --random-weights --generate=2 \
// DEFINE:   --prompt=1 --stop-tokens=7,9 %{sampling} --json=report.json > /dev/null && %python -c \
// DEFINE:   "import json; r = json.load(open('report.json')); print(r['decode_kernels'] - r['kernels'])"

// RUN: %{count} | grep -x 3
// REDEFINE: %{sampling} = --temperature=1
// RUN: %{count} | grep -x 3
// REDEFINE: %{sampling} = --temperature=1 --top-k=50
// RUN: %{count} | grep -x 5
