package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/printable"
)

const (
	recordFile = "status.yaml"
	pageFile   = "README.md"
)

// Page returns the path of a Rollout's page on the branch.
func (n Name) Page() string { return path.Join(n.folder(), pageFile) }

func (n Name) folder() string { return path.Join("clusters", n.Cluster, n.Rollout) }

// Read returns a Rollout's record, which is empty but for its name if it has reported nothing.
func Read(branch fs.FS, name Name) (Record, error) {
	file := path.Join(name.folder(), recordFile)
	data, err := fs.ReadFile(branch, file)
	if errors.Is(err, fs.ErrNotExist) {
		return Record{Name: name}, nil
	}
	if err != nil {
		return Record{}, err
	}
	var record Record
	// The parser's own error may quote the file.
	if yaml.Unmarshal(data, &record) != nil || record.Name != name || record.UID == "" {
		return Record{}, fmt.Errorf("%s is not as Perch wrote it; revert the change to it, or delete it", file)
	}
	return record, nil
}

// Names lists the Rollouts that have a record, in order.
func Names(branch fs.FS) []Name {
	files, _ := fs.Glob(branch, path.Join(Name{"*", "*"}.folder(), recordFile)) // It fails only for a bad pattern.
	names := make([]Name, len(files))
	for i, file := range files {
		parts := strings.Split(file, "/")
		names[i] = Name{parts[1], parts[2]}
	}
	return names
}

// Entry is one commit's worth of files.
type Entry struct {
	Message string
	Time    time.Time
	Files   map[string][]byte
}

// Entries returns one entry for each transition of the Rollout that the branch lacks, in order.
func Entries(branch fs.FS, cluster string, rollout *v1alpha1.Rollout) ([]Entry, error) {
	if err := checkDedicated(branch); err != nil {
		return nil, err
	}
	record, err := Read(branch, Name{cluster, rollout.Name})
	if err != nil {
		return nil, err
	}
	if record.Replaces == rollout.UID {
		return nil, fmt.Errorf("another cluster reports as %s; give each its own report.clusterName", record.Name)
	}
	var entries []Entry
	index := readIndex(branch)
	for _, transition := range record.unreported(rollout) {
		record = record.after(transition, rollout)
		data, err := record.marshal()
		if err != nil {
			return nil, err
		}
		files := map[string][]byte{
			path.Join(record.folder(), recordFile): data,
			record.Page():                          record.page(),
		}
		if index != nil {
			files[pageFile] = index.with(record)
		}
		entries = append(entries, Entry{commitMessage(record.Name, transition), transition.Time.Time, files})
	}
	return entries, nil
}

// checkDedicated refuses a branch that people work on, whatever its URL and whichever cluster follows it. Status files on
// the branch do not prove that it is dedicated, since someone may have merged the status branch into it.
func checkDedicated(branch fs.FS) error {
	return fs.WalkDir(branch, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == "." {
			return err
		}
		name := strings.ToUpper(entry.Name())
		starts := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		switch {
		case entry.IsDir() && starts("."):
			return fs.SkipDir
		case entry.IsDir() || entry.Name() == recordFile || slices.ContainsFunc([]string{".", "README", "LICENSE", "CODEOWNERS"}, starts):
			return nil
		}
		return fmt.Errorf("the branch holds %q, so it is not a status branch; remove that, or name a branch that does not exist yet, and Perch creates it", file)
	})
}

func (r Record) marshal() ([]byte, error) {
	data, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	// JSON lets characters through that YAML forbids, and one odd commit subject must not stop all reports.
	return yaml.JSONToYAML([]byte(printable.StrictLine(string(data))))
}

// commitMessage holds nothing that a person wrote, because Git hosts act on words such as "fixes #1" and "@name".
func commitMessage(name Name, t v1alpha1.Transition) string {
	subject := strings.TrimSpace(fmt.Sprintf("%s: %s %.7s", name, t.Phase, t.Revision))
	return fmt.Sprintf("%s\n\nReason: %s\nRevision: %s\nSequence: %d\n", subject, t.Reason, t.Revision, t.Sequence)
}
