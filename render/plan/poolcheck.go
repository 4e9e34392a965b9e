package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/coreos/vcontext/path"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

const (
	// maxRenderedSize is the most that the MCO renders, and that etcd takes.
	maxRenderedSize = 1536 << 10
	// renderedMetadataSize allows for the name, owner and annotations around a rendered spec.
	renderedMetadataSize = 512
)

// check returns why the MCO would not render a pool, or its daemon not read the result.
func (s *clusterView) check(pool *mcfgv1.MachineConfigPool) render.Problems {
	r := s.render(pool.Name)
	problems := slices.Concat(r.problems, r.checkSize(pool.Name), s.checkClashes(r))
	if r.OSImageURL != r.defaults.OSImage && pool.Spec.OSImageStream.Name != "" {
		problems = append(problems, render.Problem{
			Object: r.imageSource(), Field: "spec.osImageURL",
			Cause: "pool " + pool.Name + " names an OS image stream, so its image cannot be overridden",
			Fix:   "remove this, or the pool's spec.osImageStream",
		})
	}
	if file := r.runcFile(); file != "" && r.OSImageURL == r.defaults.OSImage && (r.stream == "rhel-10" || r.stream == "centos-10") {
		problem := s.blameFile(r, file)
		problem.Cause, problem.Fix = "pool "+pool.Name+" runs "+r.stream+", which has no runc", "use crun"
		problems = append(problems, problem)
	}
	return problems
}

func (r *poolRender) checkSize(pool string) render.Problems {
	spec, err := r.Encode()
	if err != nil {
		return render.AsProblems(err)
	}
	raw := spec.Config.Raw
	spec.Config.Raw = nil
	fields, err := json.Marshal(spec)
	size := len(raw) + len(fields) + renderedMetadataSize
	if err != nil || size <= maxRenderedSize {
		return render.AsProblems(err)
	}
	largest := slices.MaxFunc(r.sources, func(a, b *mcfgv1.MachineConfig) int { return len(a.Spec.Config.Raw) - len(b.Spec.Config.Raw) })
	return render.Problems{{
		Object: mco.Origin(largest), Field: render.ConfigField,
		Cause: fmt.Sprintf("the merged config of pool %s is too large: %d bytes, over the size limit of %d, and this is its largest source", pool, size, maxRenderedSize),
		Fix:   "compress large files, or move them into an image",
	}}
}

// checkClashes finds files that are valid in their own config, but not beside what others add.
func (s *clusterView) checkClashes(r *poolRender) render.Problems {
	var problems render.Problems
	files := r.Ignition.Storage.Files
	findings := r.Ignition.Validate(path.New("json"))
	findings.Merge(r.Ignition.Storage.Validate(path.New("json", "storage")))
	for i := range files {
		at := path.New("json", "storage", "files", i)
		findings.Merge(files[i].User.Validate(at))
		findings.Merge(files[i].Group.Validate(at))
	}
	for _, finding := range render.FatalFindings(findings) {
		var i int
		problem := render.Problem{}
		if _, err := fmt.Sscanf(finding.Field, render.ConfigField+".storage.files.%d", &i); err == nil {
			problem = s.blameFile(r, files[i].Path)
		}
		problem.Cause, problem.Fix = "once merged with the pool's other configs: "+finding.Cause, "define it in one way only"
		problems = append(problems, problem)
	}
	return problems
}

// blameFile attributes a problem to the last source that has the file.
func (s *clusterView) blameFile(r *poolRender, path string) render.Problem {
	for _, source := range slices.Backward(r.sources) {
		ignition, _ := s.merger.Parse(source.Spec.Config.Raw)
		if i := slices.IndexFunc(ignition.Storage.Files, func(file ign.File) bool { return file.Path == path }); i >= 0 {
			if mco.IsGenerated(source) || render.IsSpec2(source) {
				return render.Problem{Object: mco.Origin(source), Field: "spec"}
			}
			return render.Problem{Object: render.KeyOf(source), Field: render.FileField(i)}
		}
	}
	return render.Problem{}
}

// imageSource returns the config whose OS image the pool gets.
func (r *poolRender) imageSource() render.Key {
	for _, source := range slices.Backward(r.sources) {
		if mco.SetsImage(source, r.defaults.Release) {
			return render.KeyOf(source)
		}
	}
	return render.Key{}
}

// runcFile returns the drop-in that makes runc CRI-O's default runtime, if one does.
func (r *poolRender) runcFile() string {
	files := render.IndexEntries(r.Ignition.Storage.Files)
	maps.DeleteFunc(files, func(path string, _ *ign.File) bool { return !strings.HasPrefix(path, mco.CrioDropIns) })
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(files))) {
		var dropIn struct {
			Crio struct {
				Runtime struct {
					Default string `toml:"default_runtime"`
				}
			}
		}
		text, err := render.Contents(files[path].Contents)
		if err != nil || toml.Unmarshal(text, &dropIn) != nil || dropIn.Crio.Runtime.Default == "" {
			continue
		}
		if dropIn.Crio.Runtime.Default == "runc" {
			return path
		}
		break
	}
	return ""
}
