package planview

import (
	"cmp"
	"io"
	"net/url"
	"slices"
	"strings"
)

// The types in this file are the part of SARIF 2.1.0 that Perch writes.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Results []sarifResult `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version,omitempty"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID string `json:"id"`
	}
	sarifResult struct {
		RuleID  string `json:"ruleId"`
		Level   string `json:"level"`
		Message struct {
			Text string `json:"text"`
		} `json:"message"`
		Locations [1]struct {
			PhysicalLocation sarifPlace `json:"physicalLocation"`
		} `json:"locations"`
	}
	sarifPlace struct {
		ArtifactLocation struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region,omitzero"`
	}
)

// SARIF prints the findings as a log of one run. Each result has a location, because GitHub's code scanning demands one.
func (f Findings) SARIF(out io.Writer) error {
	// In a message, SARIF reads {0} as a placeholder and [text](target) as a link.
	plain := strings.NewReplacer("{", "{{", "}", "}}", "](", "] (")
	run := sarifRun{Results: []sarifResult{}}
	driver := sarifDriver{Name: "Perch", Version: f.Version, Rules: []sarifRule{}}
	for _, found := range f.all() {
		if rule := (sarifRule{found.rule()}); !slices.Contains(driver.Rules, rule) {
			driver.Rules = append(driver.Rules, rule)
		}
		result := sarifResult{RuleID: found.rule(), Level: found.level}
		place := &result.Locations[0].PhysicalLocation
		place.ArtifactLocation.URI, place.Region.StartLine = (&url.URL{Path: cmp.Or(found.File, f.Path)}).String(), found.Line
		found.File, found.Line, found.Check = "", 0, "" // The result has fields for these.
		result.Message.Text = plain.Replace(found.String())
		run.Results = append(run.Results, result)
	}
	run.Tool.Driver = driver
	return printJSON(out, sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}})
}
