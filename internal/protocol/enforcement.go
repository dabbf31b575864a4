package protocol

// Mode is the mechanism behind a worker's slots.
type Mode string

// The modes, from the strongest.
const (
	ModeV2    Mode = "v2"    // cgroup v2
	ModeV1    Mode = "v1"    // cgroup v1
	ModeWatch Mode = "watch" // no cgroup: the worker watches each job's processes
)

// Feature is something that a slot may enforce.
type Feature string

// The features, in the order of [Enforcement.Controls].
const (
	FeatureCPU    Feature = "cpu"
	FeatureMemory Feature = "memory"
	FeatureSwap   Feature = "swap"
	FeaturePids   Feature = "pids"
	FeatureFreeze Feature = "freeze"
	FeatureKill   Feature = "kill"
)

// Means says what enforces a feature.
type Means string

// The means, from the strongest.
const (
	ByKernel    Means = "kernel"
	ByWatching  Means = "watching" // by the worker, from /proc and with signals
	NotEnforced Means = "none"
)

// Enforcement says exactly what holds in a worker's slots.
type Enforcement struct {
	Mode     Mode      `json:"mode"`
	Cgroups  []string  `json:"cgroups,omitempty"` // the directories that hold the slots
	Controls []Control `json:"controls"`          // one for each feature
}

// Control says how one feature is enforced and, unless the kernel does it, why not.
type Control struct {
	Feature Feature `json:"feature"`
	By      Means   `json:"by"`
	Why     string  `json:"why,omitempty"`
	Mend    string  `json:"mend,omitempty"`
}

// By returns what enforces a feature.
func (e Enforcement) By(f Feature) Means {
	for _, c := range e.Controls {
		if c.Feature == f {
			return c.By
		}
	}
	return NotEnforced
}
