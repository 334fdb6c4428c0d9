// The places where a sample table is most likely to be wrong about which samples show a picture, or
// in what order. These are pure functions of the table and of a few headers.
#pragma once

#include "index/draft.h"

namespace lvb {

// Consecutive packets, to be parsed and compared with the table.
struct Window {
  int first, end;
};

// The picture order count of a packet that was parsed without those before it.
struct Count {
  int packet = 0;
  int64_t order = 0;
  int modulus = 0;
  bool restarts = false;
};

// The first and the last picture shown in a group of pictures.
struct CountedGroup {
  Count first, last;
};

// How many places of each kind are read.
struct SuspectLimits {
  size_t spots, small_samples, crowded_times, long_groups, miscounts;
};

// The index must have its entries, and its packets their ranks.
std::vector<Window> find_suspects(const Index& index, const Draft& draft,
                                  const std::vector<CountedGroup>& groups,
                                  const SuspectLimits& limits);

// The last entry point that is not after the packet.
const Entry& entry_before(const Index& index, int packet);

// At most `count` items, evenly spaced, with the first and the last.
template <class Item>
std::vector<Item> spread(const std::vector<Item>& items, size_t count) {
  if (items.size() <= count) return items;
  std::vector<Item> chosen;
  for (size_t i = 0; i < count; ++i) chosen.push_back(items[i * (items.size() - 1) / (count - 1)]);
  return chosen;
}

}  // namespace lvb
