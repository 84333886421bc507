#include "operators/runtime_slots.h"

#include "operators/matching.h"
#include "operators/traits.h"

namespace onnxsmith {
namespace {

struct RuntimeSlots {
  const char* operators;
  const char* inputs;
  const char* outputs;
};

// Those that `fuse`, `quantize` and the runtime's own optimizer write.
constexpr RuntimeSlots kRuntimeSlots[] = {
    {"ms:Attention", "input weights bias mask_index past attention_bias past_sequence_length", "output present"},
    {"ms:MultiHeadAttention",
     "query key value bias key_padding_mask attention_bias past_key past_value past_sequence_length cache_indirection",
     "output present_key present_value qk"},
    {"ms:GroupQueryAttention",
     "query key value past_key past_value seqlens_k total_sequence_length cos_cache sin_cache position_ids "
     "attention_bias head_sink",
     "output present_key present_value output_qk"},
    {"ms:RotaryEmbedding", "input position_ids cos_cache sin_cache", "output"},
    {"SimplifiedLayerNormalization", "X scale", "Y inv_std_var"},
    {"ms:SkipLayerNormalization", "input skip gamma beta bias", "output mean inv_std_var input_skip_bias_sum"},
    {"ms:SkipSimplifiedLayerNormalization", "input skip gamma bias", "output mean inv_std_var input_skip_bias_sum"},
    {"ms:EmbedLayerNormalization",
     "input_ids segment_ids word_embedding position_embedding segment_embedding gamma beta mask position_ids",
     "output mask_index embedding_sum"},
    {"ms:Gelu ms:QuickGelu", "X", "Y"},
    {"ms:FastGelu ms:BiasSplitGelu", "X bias", "Y"},
    {"ms:BiasGelu", "A B", "C"},
    {"ms:FusedConv", "X W B Z", "Y"},
    {"ms:FusedGemm", "A B C", "Y"},
    {"ms:FusedMatMul", "A B", "Y"},
    {"ms:MatMulNBits", "A B scales zero_points g_idx bias", "Y"},
    {"ms:GatherBlockQuantized", "data indices scales zero_points", "output"},
    {"ms:DynamicQuantizeMatMul", "A B b_scale b_zero_point bias", "Y"},
    {"ms:MatMulIntegerToFloat", "A B a_scale b_scale a_zero_point b_zero_point bias", "Y"},
};

}  // namespace

std::vector<std::string_view> RuntimeSlotNames(const Node& node, bool outputs) {
  for (const RuntimeSlots& slots : kRuntimeSlots) {
    if (IsOneOf(node, slots.operators)) return Words(outputs ? slots.outputs : slots.inputs);
  }
  return {};
}

}  // namespace onnxsmith
