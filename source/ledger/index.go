package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

const indexTitle = "# Node configuration: status"

// index is the branch's front page. It has a row for each Rollout, keyed by the link at the row's start. Each writer
// replaces only its own row, so it need not read the other Rollouts' records.
type index map[string]string

// readIndex returns nil if the front page is somebody else's, and so not to be written.
func readIndex(branch fs.FS) index {
	page, err := fs.ReadFile(branch, pageFile)
	if !errors.Is(err, fs.ErrNotExist) && !strings.HasPrefix(string(page), indexTitle) {
		return nil
	}
	found, rows := index{}, index{}
	for row := range strings.Lines(string(page)) {
		link, _, _ := strings.Cut(strings.TrimPrefix(row, "| "), " | ")
		found[link] = row
	}
	for _, name := range Names(branch) {
		rows[name.link()] = found[name.link()]
	}
	return rows
}

func (n Name) link() string { return fmt.Sprintf("[%s](%s/%s)", n, n.folder(), pageFile) }

func (i index) with(r Record) []byte {
	var own, page markdown
	own.row(r.link(), badge(r.Phase), short(r.Revision), text(r.Message), formatTime(r.Time))
	i[r.link()] = own.String()

	page.block(indexTitle)
	page.block("Perch writes this branch. Its log is the audit trail.")
	page.table("Rollout", "Phase", "Commit", "Status", "Since")
	for _, link := range slices.Sorted(maps.Keys(i)) {
		page.WriteString(i[link])
	}
	return page.Bytes()
}
