#include "plan/plan.h"

#include <algorithm>

#include "index/display_order.h"

namespace lvb {
namespace {

// Decoding a picture costs about as much per hundred pixels as per coded byte. So does painting.
double picture_cost(const Index& index, uint32_t bytes = 0) {
  return bytes + 0.01 * index.stored_width * index.stored_height;
}

// A picture that cannot be decoded exactly, and that takes all that need it along.
struct Fault {
  int packet;
  const char* reason;
};

class RunBuilder {
 public:
  // Covers pictures `first` to `last`.
  RunBuilder(const Index& index, const std::vector<Picture>& pictures, int first, int last)
      : index_(index), pictures_(&pictures[first]), first_(first) {
    if (last + 1 < static_cast<int>(pictures.size()) && pictures[last + 1].second_field) ++last;
    const Picture& entry = pictures[first];
    run_.open_entry = entry.entry != EntryKind::closed;
    run_.setup = entry.setup;
    for (int i = first; i <= last; ++i) add_step(pictures[i], index.packets[entry.packet]);
  }

  // Refuses a picture that cannot be decoded exactly, and returns why.
  std::optional<Fault> add_target(int picture, int64_t frame) {
    size_t step = picture - first_;
    if (faults_[step]) return faults_[step];
    if (has_second_field(step) && faults_[step + 1]) return faults_[step + 1];
    run_.steps[step].frame = frame;
    run_.steps[step].decode = true;
    run_.frames.push_back(frame);
    return std::nullopt;
  }

  Run finish(Headers headers) {
    run_.headers = std::move(headers);
    std::vector<Step>& steps = run_.steps;
    if (run_.frames.empty()) return {};
    run_ = narrow_run(run_, 0, run_.frames.size());
    mark_ancestors(&Step::decode);
    if (!orders_are_recoverable()) {
      for (size_t i = 0; i < steps.size(); ++i) steps[i].decode |= pictures_[i].anchors_order;
      mark_ancestors(&Step::decode);
    }
    mark_ancestors(&Step::serves_references);
    mark_leaves();
    run_.cost = run_.frames.size() * picture_cost(index_);
    for (const Step& step : steps) run_.cost += step.decode ? picture_cost(index_, step.size) : 0;
    return std::move(run_);
  }

 private:
  void add_step(const Picture& picture, const Packet& entry) {
    const Packet& packet = index_.packets[picture.packet];
    Step step;
    step.packet = picture.packet;
    step.offset = picture.offset;
    step.size = picture.size;
    step.serves_references = picture.is_reference;
    step.second_field = picture.second_field;
    // FFmpeg fails on a packet with no picture, even one whose parameter sets it has taken in.
    step.may_fail = picture.is_empty ||
                    (run_.open_entry && !picture.second_field && precedes_entry(packet, entry));
    step.shown = picture.shown && packet.rank >= 0 && !step.may_fail;
    if (picture.repeats) step.repeats = *picture.repeats - first_;
    faults_.push_back(step.may_fail ? std::nullopt : find_fault(picture));
    run_.steps.push_back(step);
  }

  std::optional<Fault> find_fault(const Picture& picture) const {
    if (picture.damage) return Fault{picture.packet, picture.damage};
    // An entry point's own references matter only to the pictures shown before it.
    if (run_.steps.empty() && picture.entry != EntryKind::none) return std::nullopt;
    for (int need : picture.needs) {
      if (need < first_) return Fault{picture.packet, "it refers to a picture that is not there"};
      if (faults_[need - first_]) return faults_[need - first_];
    }
    return std::nullopt;
  }

  bool has_second_field(size_t step) const {
    return step + 1 < run_.steps.size() && pictures_[step + 1].second_field;
  }

  void mark_ancestors(bool Step::* mark) {
    std::vector<Step>& steps = run_.steps;
    for (size_t i = steps.size(); i-- > 0;) {
      const Picture& picture = pictures_[i];
      steps[i].*mark |= i == 0 || picture.changes_headers;
      // The two fields of a frame go together.
      if (i > 0 && picture.second_field) steps[i].*mark |= steps[i - 1].*mark;
      if (!(steps[i].*mark)) continue;
      for (int need : picture.needs) {
        if (need >= first_) steps[need - first_].*mark = true;
      }
    }
  }

  void mark_leaves() {
    std::vector<Step>& steps = run_.steps;
    for (size_t i = 1; i < steps.size(); ++i) {
      const Picture& picture = pictures_[i];
      if (!steps[i].decode) continue;
      steps[i].is_leaf = steps[i].frame != kNotATarget && !picture.changes_headers &&
                         !picture.anchors_order && !has_second_field(i);
      for (int need : picture.needs) {
        if (need >= first_) steps[need - first_].is_leaf = false;
      }
    }
  }

  bool orders_are_recoverable() const {
    int64_t anchor = pictures_[0].order;
    for (size_t i = 0; i < run_.steps.size(); ++i) {
      const Picture& picture = pictures_[i];
      if (!run_.steps[i].decode) continue;
      if (picture.order_reach > 0 && std::abs(picture.order - anchor) >= picture.order_reach) {
        return false;
      }
      if (picture.anchors_order) anchor = picture.order;
    }
    return true;
  }

  const Index& index_;
  const Picture* pictures_;
  int first_;
  Run run_;
  std::vector<std::optional<Fault>> faults_;  // Per step.
};

// The number of the picture that shows the packet's frame, if it was parsed.
std::optional<int> picture_of(const std::vector<Picture>& pictures, int packet) {
  auto found = std::partition_point(pictures.begin(), pictures.end(),
                                    [&](const Picture& other) { return other.packet < packet; });
  for (; found != pictures.end() && found->packet == packet; ++found) {
    if (found->shown) return static_cast<int>(found - pictures.begin());
  }
  return std::nullopt;
}

// Consecutive targets that one run can deliver.
struct Group {
  int entry, last;                               // Picture numbers.
  std::vector<std::pair<int64_t, int>> targets;  // Each frame, with its picture.
};

std::string describe(const Fault& fault) {
  return message("it is damaged, or depends on a picture that is damaged or missing (packet ",
                 fault.packet, ": ", fault.reason, ")");
}

}  // namespace

std::vector<Stretch> find_stretches(const Index& index, const std::vector<int64_t>& frames) {
  std::vector<Stretch> stretches;
  for (int64_t frame : frames) {
    size_t entry = index.entry_for(frame);
    if (stretches.empty() || stretches.back().entry != entry) {
      stretches.push_back({.entry = entry});
    }
    Stretch& stretch = stretches.back();
    stretch.frames.push_back(frame);
    stretch.last_packet = std::max(stretch.last_packet, index.frames[frame]);
  }
  for (Stretch& stretch : stretches) {
    stretch.cost = stretch.frames.size() * picture_cost(index);
    for (int i = index.entries[stretch.entry].packet; i <= stretch.last_packet; ++i) {
      stretch.cost += picture_cost(index, index.packets[i].size);
    }
  }
  return stretches;
}

Plan plan_runs(const Index& index, const Stretch& stretch, const std::vector<Picture>& pictures) {
  // Opening read only parts of the stream, so each stretch is checked before it is believed.
  if (std::optional<int> packet =
          index.from_table ? find_disagreement(index, pictures) : std::nullopt) {
    throw VideoError(message("its sample table disagrees with the stream at packet ", *packet,
                             "; remuxing it to MKV will make it readable"));
  }
  // Recovery points that the container does not list turn up here.
  std::vector<int> entries = {0};
  for (size_t i = 1; i < pictures.size(); ++i) {
    if (pictures[i].entry != EntryKind::none) entries.push_back(static_cast<int>(i));
  }
  Plan plan;
  std::vector<Group> groups;
  for (int64_t frame : stretch.frames) {
    int packet = index.frames[frame];
    std::optional<int> picture = picture_of(pictures, packet);
    if (!picture) {
      plan.damaged_frames.push_back({frame, describe({packet, "it shows no picture"})});
      continue;
    }
    auto entry = std::upper_bound(entries.begin(), entries.end(), *picture) - 1;
    while (*entry > 0 && pictures[*entry].entry == EntryKind::open &&
           precedes_entry(index.packets[packet], index.packets[pictures[*entry].packet])) {
      --entry;
    }
    // Around a splice, the frames of two entry points can alternate. A run delivers in order, and
    // may have to wait for the frames between its own, so it holds only consecutive targets.
    if (groups.empty() || groups.back().entry != *entry) {
      groups.push_back({.entry = *entry, .last = *picture});
    }
    groups.back().last = std::max(groups.back().last, *picture);
    groups.back().targets.emplace_back(frame, *picture);
  }
  for (const Group& group : groups) {
    RunBuilder builder(index, pictures, group.entry, group.last);
    for (auto [frame, picture] : group.targets) {
      if (std::optional<Fault> fault = builder.add_target(picture, frame)) {
        plan.damaged_frames.push_back({frame, describe(*fault)});
      }
    }
    Run run = builder.finish(group.entry == 0 ? index.entries[stretch.entry].headers
                                              : pictures[group.entry].headers);
    if (!run.frames.empty()) plan.runs.push_back(std::move(run));
  }
  return plan;
}

Run narrow_run(const Run& whole, size_t first, size_t end) {
  Run run = whole;
  run.frames.assign(whole.frames.begin() + first, whole.frames.begin() + end);
  size_t length = 0;
  for (size_t i = 0; i < run.steps.size(); ++i) {
    Step& step = run.steps[i];
    if (step.frame < run.frames.front() || step.frame > run.frames.back()) step.frame = kNotATarget;
    if (step.frame != kNotATarget || (step.second_field && length == i)) length = i + 1;
  }
  run.steps.resize(length);
  return run;
}

Run surest_run(const Index& index, Run run) {
  if (index.checksums.empty()) return run;
  std::vector<Step> earlier;
  for (int packet = 0; packet < run.steps[0].packet; ++packet) {
    Step& step = earlier.emplace_back();
    step.packet = packet;
    step.size = index.packets[packet].size;
    step.decode = step.may_fail = true;
  }
  run.steps.insert(run.steps.begin(), earlier.begin(), earlier.end());
  run.headers = index.entries[0].headers;
  return run;
}

}  // namespace lvb
