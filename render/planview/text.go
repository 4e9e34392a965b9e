package planview

import (
	"bufio"
	"fmt"
	"io"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/printable"
	"nodeperch.dev/perch/render/plan"
)

// ANSI styles.
const (
	plain  = ""
	bold   = "1"
	alarm  = "1;31"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

// Text prints the view for people. The problems are left to the caller, who reports them as its error.
func (v View) Text(out io.Writer, colour bool) error {
	w := bufio.NewWriter(out)
	v.text(lineWriter(w, colour))
	return w.Flush()
}

func lineWriter(w io.Writer, colour bool) func(style, text string) {
	return func(style, text string) {
		if text = printable.Escape(text); colour && style != plain {
			text = "\x1b[" + style + "m" + text + "\x1b[0m"
		}
		fmt.Fprintln(w, text)
	}
}

func (v View) text(line func(style, text string)) {
	objects := func(changes []plan.ObjectChange) {
		for _, object := range changes {
			line(plain, fmt.Sprintf("  %-7s %s", object.Action, object.Key))
		}
	}
	for _, warning := range v.Warnings {
		line(yellow, "Warning: "+warning.String())
	}
	if len(v.Warnings) > 0 {
		line(plain, "")
	}
	for _, pool := range v.Pools {
		line(poolStyle(pool), fmt.Sprintf("Pool %s%s: %s %s", pool.Name, pool.size(), pool.effect(), pool.Cause))
		if pool.OneWay {
			line(alarm, "  "+oneWayWarning)
		}
		objects(pool.Objects)
		for _, diff := range pool.Changes {
			line(plain, "")
			line(bold, fmt.Sprintf("  %s %s %s%s", diff.Action, diff.Kind, diff.Name, remarks(diff)))
			for _, text := range diffLines(diff) {
				line(diffStyle(text), "    "+text)
			}
		}
		line(plain, "")
	}
	if rest := v.otherObjects(); len(rest) > 0 {
		line(bold, "Other objects")
		objects(rest)
		line(plain, "")
	}
	for _, note := range v.Notes {
		line(yellow, "Note: "+note)
	}
	v.conclusion(line)
}

func (v View) conclusion(line func(style, text string)) {
	if v.Rollout != "" {
		line(plain, "Compared with Rollout "+v.Rollout+".")
	}
	line(bold, v.summary())
	if v.Forecast != nil {
		line(plain, "")
		line(bold, "Forecast: "+v.Forecast.Summary)
		for _, detail := range v.Forecast.Details {
			line(plain, "  "+detail)
		}
	}
}

func poolStyle(pool Pool) string {
	if pool.Disruption == v1alpha1.DisruptionIrreconcilable {
		return alarm
	}
	return bold
}

func diffStyle(line string) string {
	switch line[0] {
	case '+':
		return green
	case '-':
		return red
	case '@':
		return cyan
	}
	return plain
}
