package audit

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

const (
	// Marker is in each file that comes from Git, and in no other. It must never show in what Perch says.
	Marker = "hush"
	// Breaks starts a kernel argument with which a node fails.
	Breaks = "breaks="
	// FailsCheck is a kernel argument with which a node looks healthy, and fails the Rollout's checks.
	FailsCheck = "fails-check"

	// A KubeletConfig is known by its log level, the one setting that the platform's configs never override.
	kubeletMarker = "KUBELET_LOG_LEVEL="
)

// content is the part of a rendered config that comes from Git. Foreign configs and upgrades change the hash, but not this.
type content string

// config is a rendered config.
type config struct {
	*mcfgv1.MachineConfig
	content *content
	// foreignChanges is the auditor's count when the config was rendered.
	foreignChanges int
}

func (a *Auditor) contentOf(name string) content {
	config := a.configs[name]
	if config == nil {
		return "missing"
	}
	if config.content == nil {
		config.content = new(gitPart(config.Spec))
	}
	return *config.content
}

func gitPart(spec mcfgv1.MachineConfigSpec) content {
	parts := slices.Clone(spec.KernelArguments)
	// The MCO has rendered this, so it parses and decodes.
	ignition, _ := render.ParseIgnition(spec.Config.Raw)
	for _, file := range ignition.Storage.Files {
		if text, _ := render.Contents(file.Contents); bytes.Contains(text, []byte(Marker)) {
			parts = append(parts, string(text))
		} else if _, level, found := bytes.Cut(text, []byte(kubeletMarker)); found {
			parts = append(parts, "kubelet-"+strings.TrimRight(string(level), "\"\n"))
		}
	}
	// Only Git brings units.
	for _, unit := range ignition.Systemd.Units {
		parts = append(parts, fmt.Sprintf("%s:%d:%t", unit.Name, len(ptr.Deref(unit.Contents, "")), ptr.Deref(unit.Mask, false)))
	}
	slices.Sort(parts)
	return content(strings.Join(parts, " "))
}

// sameBytes sees through what changes a hash and nothing on a node, such as the order of files.
func (a *Auditor) sameBytes(from, to string) bool {
	if a.configs[from] == nil || a.configs[to] == nil || a.contentOf(from) != a.contentOf(to) {
		return false
	}
	change, err := new(mco.Merger).Disrupt(a.configs[from].Spec, a.configs[to].Spec, operatorv1.NodeDisruptionPolicyClusterStatus{})
	return err == nil && change.Empty
}

func (c content) failsCheck() bool { return strings.Contains(string(c), FailsCheck) }

func (c content) breaks() bool { return strings.Contains(string(c), Breaks) }

func (a *Auditor) seeConfig(w Write) {
	if rendered, ok := w.After.(*mcfgv1.MachineConfig); ok && machineconfig.IsRendered(rendered.Name) && w.Before == nil {
		a.configs[rendered.Name] = &config{MachineConfig: rendered, foreignChanges: a.foreignChanges}
	}
	switch creator := a.creators[w.Object().GetUID()]; {
	case w.By == MCO && w.Before == nil && strings.HasPrefix(w.Object().GetName(), "97-"):
		a.foreignChanges++ // A custom pool gets this config only when the MCO next restarts.
	case w.By == Perch:
		delete(a.rollout(w.For).edited, w.Object().GetName())
	case w.By != Person:
	case creator.by == Perch:
		a.rollout(creator.rollout).edited[w.Object().GetName()] = true
		a.tamper(func(*pool) bool { return true })
		// The edit cannot be undone in a pool that another Rollout holds, where it is like any foreign change.
		for _, node := range a.nodes {
			pool := a.pools[node.pool]
			node.displaced = node.displaced || pool != nil && pool.taken && pool.rollout != a.rollout(creator.rollout)
		}
	default:
		a.foreignChanges++
	}
}

// Said checks an event, a log or a status.
func Said(text string) error {
	if before, after, found := strings.Cut(text, Marker); found {
		return broken(ErrLeak, "%s%s%.40s", before[max(0, len(before)-80):], Marker, after)
	}
	return nil
}
