package check

import (
	"errors"
	"fmt"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/node/probe"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/secrets"
)

// change is what a trial does to a node's disk.
type change struct {
	mco.DiskChange
	// shown are the paths whose fingerprints go into status.
	shown []string
	// listed are the paths in shown that a nodeperch.dev/show annotation names.
	listed []string
}

func (r *round) change() (change, error) {
	if known, ok := r.changes.Get(r.evidence.Trial); ok {
		return known.(change), nil
	}
	c, err := changeOf(r.trial)
	if err != nil {
		return c, fmt.Errorf("comparing the rendered configs: %w", err)
	}
	r.changes.Add(r.evidence.Trial, c)
	return c, nil
}

func changeOf(t Trial) (c change, err error) {
	from, errFrom := decode(t.From)
	to, errTo := decode(t.To)
	files, errFiles := secrets.ChangedFiles(from.MachineConfigSpec, to.MachineConfigSpec, t.Sources)
	if err := errors.Join(errFrom, errTo, errFiles); err != nil {
		return c, err
	}
	if c.DiskChange, err = mco.CompareDisks(from, to, t.Policy); err != nil {
		return c, err
	}
	if t.NewImage {
		c.DiskChange = c.WithNewImage()
	}
	masking := map[string]secrets.FileChange{}
	for _, file := range files {
		masking[file.Path] = file
	}
	oldUnits, newUnits := mco.UnitFiles(from.Ignition.Systemd.Units), mco.UnitFiles(to.Ignition.Systemd.Units)
	for _, file := range c.Files {
		if len(c.shown) == probe.MaxFingerprints || masking[file.Path].Masked || secrets.HoldsSecret([]byte(oldUnits[file.Path]+"\n"+newUnits[file.Path])) {
			continue
		}
		if c.shown = append(c.shown, file.Path); masking[file.Path].Listed {
			c.listed = append(c.listed, file.Path)
		}
	}
	return c, nil
}

func decode(config *mcfgv1.MachineConfig) (decoded mco.NodeConfig, err error) {
	if config != nil {
		decoded.MachineConfigSpec = config.Spec
	}
	decoded.Ignition, err = render.ParseIgnition(decoded.Config.Raw)
	return decoded, err
}
