// Times oneTBB and Taskflow on a graph that the Rust side describes.
//
// peers (oneTBB|Taskflow) MODE THREADS REPEATS [CALLER'S-CORE OTHERS'-CORE]
//
// MODE is one of spawn, wait, link, pipe, rerun and rebuilt.
//
// Reads the number of tasks, and for each its steps of work and its prerequisites, counted. Prints
// the nanoseconds that all repeats took, by the wall clock and of CPU time, and the checksum.

#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_group.h>
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <deque>
#include <filesystem>
#include <iostream>
#include <string>
#include <taskflow/taskflow.hpp>
#include <vector>

namespace {

using Cell = std::atomic<uint64_t>;

// The same as `Step` on the Rust side.
struct Step {
  uint32_t own, first, last, work;

  void run(Cell* cells) const {
    constexpr auto relaxed = std::memory_order_relaxed;
    uint64_t value = cells[first].load(relaxed) + cells[last].load(relaxed) + 1;
    for (uint32_t step = 0; step < work; ++step) value = (value ^ value >> 7) * 0x9e3779b97f4a7c15;
    cells[own].store(value, relaxed);
  }
};

std::vector<Step> steps;
std::vector<std::vector<uint32_t>> prerequisites;
std::vector<uint32_t> last_use;
Cell* cells;
std::vector<int> cores;

void pin() {
  if (cores.empty()) return;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task")) {
    const pid_t thread = std::stoi(entry.path().filename());
    cpu_set_t set{};
    CPU_SET(cores[thread != gettid()], &set);
    sched_setaffinity(thread, sizeof set, &set);
  }
}

// The same as `cpu_time` on the Rust side.
int64_t cpu_time() {
  timespec time{};
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task")) {
    clock_gettime(~std::stoi(entry.path().filename()) << 3 | 0b110, &time);
  }
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

class Tbb {
  using Node = tbb::flow::continue_node<tbb::flow::continue_msg>;
  tbb::global_control threads;
  tbb::flow::graph graph;
  std::deque<Node> nodes;
  std::vector<Node*> roots;

 public:
  explicit Tbb(size_t count) : threads(tbb::global_control::max_allowed_parallelism, count) {}

  void spawn() {
    tbb::task_group group;
    for (const Step& step : steps) group.run([&step] { step.run(cells); });
    group.wait();
  }

  void wait() {
    tbb::task_group group;
    for (const Step& step : steps) {
      group.run([&step] { step.run(cells); });
      group.wait();
    }
  }

  void pipe() {
    tbb::flow::function_node<Step> node(graph, tbb::flow::serial, [](Step step) { step.run(cells); });
    for (Step step : steps) node.try_put(step);
    graph.wait_for_all();
  }

  // It cannot add to a graph that runs.
  void link() {
    build();
    run();
  }

  void build() {
    roots.clear();
    nodes.clear();
    for (Step step : steps) {
      auto& node = nodes.emplace_back(graph, [step](tbb::flow::continue_msg) { step.run(cells); });
      for (uint32_t before : prerequisites[step.own]) tbb::flow::make_edge(nodes[before], node);
      if (prerequisites[step.own].empty()) roots.push_back(&node);
    }
  }

  void run() {
    for (auto* root : roots) root->try_put({});
    graph.wait_for_all();
  }
};

// Runs inside a worker, so that no repeat pays for waking the main thread.
class Taskflow {
  tf::Executor& executor;
  tf::Taskflow graph;
  std::vector<tf::Task> nodes;
  std::vector<tf::AsyncTask> handles{steps.size()};

 public:
  explicit Taskflow(tf::Executor& executor) : executor(executor) {}

  void spawn() {
    auto group = executor.task_group();
    for (const Step& step : steps) group.silent_async([&step] { step.run(cells); });
    group.corun();
  }

  void wait() {
    auto group = executor.task_group();
    for (const Step& step : steps) {
      group.silent_async([&step] { step.run(cells); });
      group.corun();
    }
  }

  // Spawns each task after its prerequisites, and keeps its handle until its last dependant.
  void link() {
    std::vector<tf::AsyncTask> before;
    for (Step step : steps) {
      for (uint32_t task : prerequisites[step.own]) {
        before.push_back(last_use[task] == step.own ? std::move(handles[task]) : handles[task]);
      }
      handles[step.own] =
          executor.silent_dependent_async([step] { step.run(cells); }, before.begin(), before.end());
      before.clear();
    }
    for (tf::AsyncTask& task : handles) {
      if (!task.empty()) executor.corun_until([&] { return task.is_done(); });
      task.reset();
    }
  }

  void pipe() { link(); }

  void build() {
    nodes.clear();
    graph.clear();
    for (Step step : steps) {
      nodes.push_back(graph.emplace([step] { step.run(cells); }));
      for (uint32_t before : prerequisites[step.own]) nodes[before].precede(nodes.back());
    }
  }

  void run() { executor.corun(graph); }
};

template <class Peer>
void measure(Peer&& peer, const std::string& mode, int repeats) {
  const bool spawns = mode == "spawn", rebuilds = mode == "rebuilt";
  auto once = [&] {
    if (spawns) return peer.spawn();
    if (mode == "wait") return peer.wait();
    if (mode == "pipe") return peer.pipe();
    if (mode == "link") return peer.link();
    if (rebuilds) peer.build();
    peer.run();
  };
  if (mode == "rerun") peer.build();
  once();  // oneTBB starts its threads only now.
  pin();
  once();
  for (size_t task = 0; task < steps.size(); ++task) cells[task] = 0;
  int64_t cpu = -cpu_time();
  auto start = std::chrono::steady_clock::now();
  for (int repeat = 0; repeat < repeats; ++repeat) once();
  std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - start;
  cpu += cpu_time();
  uint64_t checksum = 0;
  for (size_t task = 0; task < steps.size(); ++task) checksum += cells[task];
  std::cout << elapsed.count() << ' ' << cpu << ' ' << checksum << '\n';
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 5 && count != 7) return 2;
  for (int at = 5; at < count; ++at) cores.push_back(std::stoi(arguments[at]));
  std::ios::sync_with_stdio(false);
  uint32_t tasks = 0;
  std::cin >> tasks;
  for (uint32_t own = 0; own < tasks; ++own) {
    uint32_t work = 0, length = 0;
    std::cin >> work >> length;
    auto& before = prerequisites.emplace_back(length);
    for (uint32_t& task : before) std::cin >> task, last_use[task] = own;
    last_use.push_back(own);
    steps.push_back({own, length ? before.front() : tasks, length ? before.back() : tasks, work});
  }
  std::vector<Cell> storage(tasks + 1);
  cells = storage.data();

  const std::string peer = arguments[1], mode = arguments[2];
  const int threads = std::stoi(arguments[3]), repeats = std::stoi(arguments[4]);
  if (peer == "oneTBB") {
    measure(Tbb(threads), mode, repeats);
  } else {
    tf::Executor executor(threads);
    executor.async([&] { measure(Taskflow(executor), mode, repeats); }).get();
  }
}
