// SHA-256, as FIPS 180-4 defines it. The standard library has none, and it is too little to link OpenSSL for.
#include "native/sha256.h"

#include <array>
#include <bit>
#include <cmath>

namespace onnxsmith {
namespace {

constexpr size_t kBlockBytes = 64;

// The first 32 bits of the fractions of the roots of the first primes.
template <size_t kCount>
std::array<uint32_t, kCount> RootFractions(double (*root)(double)) {
  std::array<uint32_t, kCount> fractions = {};
  size_t found = 0;
  for (int number = 2; found < kCount; ++number) {
    int divisor = 2;
    while (number % divisor != 0) ++divisor;
    if (divisor == number) fractions[found++] = static_cast<uint32_t>(std::ldexp(std::fmod(root(number), 1), 32));
  }
  return fractions;
}

void Absorb(std::array<uint32_t, 8>& state, std::string_view block) {
  static const auto kRounds = RootFractions<64>([](double number) { return std::cbrt(number); });
  using std::rotr;
  std::array<uint32_t, 64> words = {};
  for (size_t index = 0; index < kBlockBytes; ++index)
    words[index / 4] = words[index / 4] << 8 | static_cast<uint8_t>(block[index]);
  for (size_t index = 16; index < words.size(); ++index) {
    const uint32_t early = words[index - 15], late = words[index - 2];
    words[index] = words[index - 16] + (rotr(early, 7) ^ rotr(early, 18) ^ early >> 3) + words[index - 7] +
                   (rotr(late, 17) ^ rotr(late, 19) ^ late >> 10);
  }
  std::array<uint32_t, 8> mixed = state;
  for (size_t round = 0; round < words.size(); ++round) {
    const auto [a, b, c, d, e, f, g, h] = mixed;
    const uint32_t first =
        h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) + kRounds[round] + words[round];
    const uint32_t second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    mixed = {first + second, a, b, c, d + first, e, f, g};
  }
  for (size_t index = 0; index < state.size(); ++index) state[index] += mixed[index];
}

}  // namespace

std::string Sha256Of(std::span<const ByteRange> ranges) {
  auto state = RootFractions<8>([](double number) { return std::sqrt(number); });
  std::string pending;
  const auto add = [&](std::string_view bytes) {
    pending += bytes;
    size_t done = 0;
    for (; done + kBlockBytes <= pending.size(); done += kBlockBytes)
      Absorb(state, std::string_view(pending).substr(done));
    pending.erase(0, done);
  };
  uint64_t bits = 0;
  for (const ByteRange& range : ranges) {
    range.ForEachPiece(add);
    bits += range.length * 8;
  }
  std::string padding = "\x80";
  while ((pending.size() + padding.size() + sizeof bits) % kBlockBytes != 0) padding += '\0';
  for (int shift = 56; shift >= 0; shift -= 8) padding += static_cast<char>(bits >> shift);
  add(padding);

  std::string digits;
  for (const uint32_t word : state) {
    for (int shift = 28; shift >= 0; shift -= 4) digits += "0123456789abcdef"[word >> shift & 15];
  }
  return digits;
}

}  // namespace onnxsmith
