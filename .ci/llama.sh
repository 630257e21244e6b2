# Source this from bash. It prepares a real model server for the tests: llama.cpp's `llama-server` on PATH, and
# SmolLM2-135M-Instruct as the GGUF file that JUDGELAB_TEST_GGUF names. Both are kept outside the repository.
# Without micromamba or the converter it exports nothing, and those tests skip.

prepare_llama() {
    local root home converter
    root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
    home=${XDG_CACHE_HOME:-$HOME/.cache}/judgelab-llama
    converter=${JUDGELAB_TO_GGUF:-$root/../shared/tools/to_gguf.py}

    if [ ! -f "$home/smol.gguf" ]; then
        if ! command -v micromamba >/dev/null || [ ! -f "$converter" ]; then
            echo "No micromamba or no GGUF converter: the llama.cpp tests will skip." >&2
            return 0
        fi
        mkdir -p "$home/bin" &&
            micromamba create --quiet --yes --prefix "$home/server" --override-channels --channel conda-forge \
                'llama.cpp=*=cpu*' &&
            ln -sf "$home/server/bin/llama-server" "$home/bin/" &&
            convert_smol "$home" "$converter" || return 1
    fi
    export PATH=$home/bin:$PATH JUDGELAB_TEST_GGUF=$home/smol.gguf
}

convert_smol() {
    local home=$1 converter=$2 tools=$1/converter
    python3 -m venv "$tools" &&
        "$tools/bin/pip" install --quiet gguf safetensors ml_dtypes huggingface_hub &&
        HF_HUB_DISABLE_TELEMETRY=1 "$tools/bin/hf" download --quiet --local-dir "$tools/snapshot" \
            HuggingFaceTB/SmolLM2-135M-Instruct config.json tokenizer.json tokenizer_config.json model.safetensors &&
        "$tools/bin/python" "$converter" "$tools/snapshot" "$tools/smol.gguf" &&
        mv "$tools/smol.gguf" "$home/smol.gguf" &&
        rm -rf "$tools"
}

prepare_llama
