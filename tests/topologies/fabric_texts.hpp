#pragma once

// Small fabrics, written as ibnetdiscover writes them.

#include <fmt/core.h>

#include <map>
#include <string>
#include <vector>

namespace collcast::testing {

class SubnetText {
 public:
  // A description with a blank in it is an adapter's.
  void cable(const std::string& one, const std::string& other, const std::string& speed = "4xNDR") {
    const int from = ++device(one).ports;
    const int to = ++device(other).ports;
    list(one, from, other, to, speed);
    list(other, to, one, from, speed);
  }

  void cables(int count, const std::string& one, const std::string& other) {
    for (int made = 0; made < count; ++made) cable(one, other);
  }

  std::string plain() const {
    std::string text = "#\n# Topology file\n#\n";
    for (const auto& [description, each] : devices_) {
      text += fmt::format("\nvendid=0x2c9\n{}\t{} \"{}-{:016x}\"\t\t# \"{}\"\n{}", each.adapter ? "Ca" : "Switch",
                          each.ports, each.adapter ? 'H' : 'S', each.guid, description, each.lines);
    }
    return text;
  }

  const std::string& by_ports() const { return by_ports_; }

 private:
  struct Device {
    std::size_t guid = 0;
    bool adapter = false;
    int ports = 0;
    std::string lines;
  };

  Device& device(const std::string& description) {
    return devices_.try_emplace(description, Device{devices_.size() + 1, description.find(' ') != std::string::npos})
        .first->second;
  }

  void list(const std::string& from, int from_port, const std::string& to, int to_port, const std::string& speed) {
    Device& own = device(from);
    const Device& peer = device(to);
    own.lines += fmt::format("[{}]\t\"{}-{:016x}\"[{}]\t\t# \"{}\" lid 7 {}\n", from_port, peer.adapter ? 'H' : 'S',
                             peer.guid, to_port, to, speed);
    by_ports_ += fmt::format("{} 7 {} 0x{:016x} {} {} - {} 7 {} 0x{:016x} ( '{}' - '{}' )\n", own.adapter ? "CA" : "SW",
                             from_port, own.guid, speed.substr(0, 2), speed.substr(2), peer.adapter ? "CA" : "SW",
                             to_port, peer.guid, from, to);
  }

  std::map<std::string, Device> devices_;
  std::string by_ports_;
};

// Rows of `per_leaf` hosts gpu0, gpu1, ... with a leaf for each rail. Each leaf has one cable to each spine.
inline SubnetText two_tiers(int rows, int per_leaf, int rails, int spines) {
  SubnetText subnet;
  for (int leaf = 0; leaf < rows * rails; ++leaf) {
    const std::string name = fmt::format("leaf{}", leaf);
    for (int host = 0; host < per_leaf; ++host) {
      subnet.cable(fmt::format("gpu{} mlx5_{}", leaf / rails * per_leaf + host, leaf % rails), name);
    }
    for (int spine = 0; spine < spines; ++spine) subnet.cable(name, fmt::format("spine{}", spine));
  }
  return subnet;
}

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

}  // namespace collcast::testing
