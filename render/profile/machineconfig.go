package profile

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"

	sparsejson "github.com/clarketm/json"
	ign "github.com/coreos/ignition/v2/config/v3_4/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"nodeperch.dev/perch/render"
)

// compressAbove is the size of a profile's files, all together, from which they are compressed.
// A pool's whole config must fit into 1.5 MiB, but gzip's output may differ between Go versions.
const compressAbove = 256 << 10

// addMachineConfigs packs what the topics gathered as Ignition 3.4, which OpenShift 4.14 and later read.
func (c *compiler) addMachineConfigs() {
	config := ign.Config{
		Ignition: ign.Ignition{Version: ign.MaxVersion.String()},
		Storage:  ign.Storage{Files: c.packFiles()},
		Passwd:   c.passwd(),
	}
	for _, unit := range sorted(c.units) {
		c.traceUnit(render.UnitField(len(config.Systemd.Units)), unit)
		config.Systemd.Units = append(config.Systemd.Units, unit.Unit)
	}
	c.trace("spec.config", origin{field: "spec"})
	raw := c.encode("spec", config)
	for _, t := range c.targets {
		spec := mcfgv1.MachineConfigSpec{
			Config:                         runtime.RawExtension{Raw: raw},
			KernelArguments:                c.KernelArguments,
			KernelType:                     c.KernelType,
			Extensions:                     c.Extensions,
			OSImageURL:                     c.OSImageURL,
			BaseOSExtensionsContainerImage: c.BaseOSExtensionsContainerImage,
			FIPS:                           c.FIPS,
		}
		if c.inherits(t) {
			spec.KernelArguments, spec.Extensions = nil, nil // The MCO joins these lists, so the pool would get each item twice.
		}
		c.output.Set.MachineConfigs = append(c.output.Set.MachineConfigs, &mcfgv1.MachineConfig{TypeMeta: typeMeta("MachineConfig"), ObjectMeta: c.objectMeta(t), Spec: spec})
	}
}

func (c *compiler) packFiles() []ign.File {
	size := 0
	for _, file := range c.files {
		size += len(file.data)
	}
	var files []ign.File
	for _, file := range sorted(c.files) {
		compiled := render.FileField(len(files))
		c.trace(compiled, origin{field: file.field})
		c.trace(compiled+".contents", file.contents)
		c.trace(compiled+".mode", origin{field: file.field + ".mode"})
		file.Contents = pack(file.data, size > compressAbove)
		files = append(files, file.File)
	}
	return files
}

// pack states the compression even when there is none: before OpenShift 4.20,
// a file that replaces a compressed one would otherwise inherit its "gzip".
func pack(data []byte, compress bool) ign.Resource {
	compression := ""
	if compress {
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		if _, err := writer.Write(data); err == nil && writer.Close() == nil && packed.Len() < len(data) {
			data, compression = packed.Bytes(), "gzip"
		}
	}
	return ign.Resource{Compression: &compression, Source: new("data:;base64," + base64.StdEncoding.EncodeToString(data))}
}

// encode leaves out empty structs, of which Ignition has many.
func (r *report) encode(field string, value any) []byte {
	data, err := sparsejson.Marshal(value)
	if err != nil {
		r.refuse(field, err.Error(), "")
	}
	return data
}
