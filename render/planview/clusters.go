package planview

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"nodeperch.dev/perch/printable"
)

// Clusters is the plans of one change for several clusters.
type Clusters []Cluster

// Cluster is the plan of one cluster's folder.
type Cluster struct {
	Path string `json:"path"`
	View
}

// JSON prints each cluster's plan as View.JSON does, with its path.
func (clusters Clusters) JSON(out io.Writer) error {
	var document struct {
		Clusters Clusters `json:"clusters"`
	}
	for _, cluster := range clusters {
		document.Clusters = append(document.Clusters, Cluster{cluster.Path, cluster.withWarningsInNotes()})
	}
	return printJSON(out, document)
}

// Text prints the plans, and then the table, which so stays on the screen. The problems are left to the caller.
func (clusters Clusters) Text(out io.Writer, colour bool) error {
	w := bufio.NewWriter(out)
	line := lineWriter(w, colour)
	for _, section := range clusters.sections() {
		line(bold, "== "+strings.Join(section.paths, ", "))
		section.text(line)
		line(plain, "")
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CLUSTER\tPOOLS\tDISRUPTION\tWARNINGS")
	for _, cluster := range clusters {
		fmt.Fprintln(table, strings.Join(cluster.row(printable.Line), "\t"))
	}
	return cmp.Or(table.Flush(), w.Flush())
}

// row returns the cells of the table. What users wrote goes through quote.
func (c Cluster) row(quote func(string) string) []string {
	var pools, disruptions []string
	for _, pool := range c.Pools {
		pools = append(pools, pool.Name)
		disruption := string(pool.Disruption)
		if pool.OneWay {
			disruption += " (one-way)"
		}
		if !slices.Contains(disruptions, disruption) {
			disruptions = append(disruptions, disruption)
		}
	}
	outcome := strings.Join(disruptions, ", ")
	if len(c.Problems) > 0 || len(c.Pools) == 0 {
		outcome = strings.TrimSuffix(c.summary(), ".")
	}
	return []string{quote(c.Path), cmp.Or(enumerate(pools, quote), "-"), outcome, strconv.Itoa(len(c.Warnings))}
}

// enumerate lists the first few names, and counts the rest.
func enumerate(names []string, quote func(string) string) string {
	const most = 8
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}

// attention says how much a plan needs to be read.
type attention int

const (
	attentionNone attention = iota
	attentionWarned
	attentionChanged
	attentionRefused
)

func (v View) attention() attention {
	switch {
	case len(v.Problems) > 0:
		return attentionRefused
	case v.Deleted || len(v.Pools)+len(v.Objects)+v.SkippedChanges > 0:
		return attentionChanged
	case len(v.Warnings) > 0:
		return attentionWarned
	}
	return attentionNone
}

// byAttention puts the clusters first that most need to be read, so that a size limit cuts off the others.
func (clusters Clusters) byAttention() Clusters {
	return slices.SortedStableFunc(slices.Values(clusters), func(a, b Cluster) int { return cmp.Compare(b.attention(), a.attention()) })
}

// section is a plan, and the clusters that have it. A change to a shared base often gives many clusters the same plan.
type section struct {
	paths []string
	View
}

// sections leaves out the clusters of which the table says all.
func (clusters Clusters) sections() (sections []section) {
	for _, cluster := range clusters.byAttention() {
		if i := slices.IndexFunc(sections, func(s section) bool { return reflect.DeepEqual(s.View, cluster.View) }); i >= 0 {
			sections[i].paths = append(sections[i].paths, cluster.Path)
		} else if cluster.attention() != attentionNone {
			sections = append(sections, section{[]string{cluster.Path}, cluster.View})
		}
	}
	return sections
}
