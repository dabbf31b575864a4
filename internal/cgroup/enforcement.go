//go:build linux

package cgroup

import (
	"errors"
	"fmt"
	"os"

	"github.com/allot/allot/internal/protocol"
)

// A lack is why the kernel does not enforce a feature, and what would make it.
type lack struct{ why, mend string }

// enforcement reports each feature as the kernel's, except those in lacks.
func enforcement(mode protocol.Mode, dirs []string, lacks map[protocol.Feature]lack) protocol.Enforcement {
	memory, watchesMemory := lacks[protocol.FeatureMemory]
	if watchesMemory {
		lacks[protocol.FeatureSwap] = memory
	}
	e := protocol.Enforcement{Mode: mode, Cgroups: dirs}
	for _, f := range []struct {
		feature protocol.Feature
		watched bool // in the kernel's stead
	}{
		{protocol.FeatureCPU, false},
		{protocol.FeatureMemory, true},
		{protocol.FeatureSwap, watchesMemory},
		{protocol.FeaturePids, false},
		{protocol.FeatureFreeze, true},
		{protocol.FeatureKill, true},
	} {
		l, lacking := lacks[f.feature]
		c := protocol.Control{Feature: f.feature, By: protocol.ByKernel, Why: l.why, Mend: l.mend}
		switch {
		case lacking && f.watched:
			c.By = protocol.ByWatching
		case lacking:
			c.By = protocol.NotEnforced
		}
		e.Controls = append(e.Controls, c)
	}
	return e
}

func watchEnforcement(cause error) protocol.Enforcement {
	l := lack{fmt.Sprintf("no cgroup is to be had: %v", cause), "run the server as root, or in a cgroup delegated to your user"}
	if os.Geteuid() == 0 {
		l.mend = "mount the cgroup file system writable; a container needs a cgroup of its own to manage"
	}
	return enforcement(protocol.ModeWatch, nil, map[protocol.Feature]lack{
		protocol.FeatureCPU: l, protocol.FeatureMemory: l, protocol.FeaturePids: l,
		protocol.FeatureFreeze: l, protocol.FeatureKill: l,
	})
}

// controlled are the features that each need the controller of the same name.
var controlled = [...]protocol.Feature{protocol.FeatureCPU, protocol.FeatureMemory, protocol.FeaturePids}

var (
	noSwapAccounting = lack{"the kernel does not account swap", "boot with swapaccount=1"}
	errNoBandwidth   = errors.New("the kernel was built without CONFIG_CFS_BANDWIDTH, so it cannot cap CPU time")
)
