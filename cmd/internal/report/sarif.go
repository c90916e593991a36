package report

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// These types are the part of SARIF 2.1.0 that GitHub's code scanning reads.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name  string      `json:"name"`
				Rules []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Results []sarifResult `json:"results"`
	}
	sarifRule struct {
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
	}
	sarifResult struct {
		RuleID    string          `json:"ruleId"`
		Level     severity        `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
)

// maxSARIFResults is the most that GitHub accepts in one run.
const maxSARIFResults = 25000

// escapeSARIF keeps brackets from making a link, and braces a placeholder.
var escapeSARIF = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func sarifOf(r review, style Style) sarifLog {
	run := sarifRun{Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name, driver.Rules = "gitopsctl", []sarifRule{}
	all := annotations(r, style.now())
	if len(all) > maxSARIFResults {
		kept := maxSARIFResults - 1
		message := fmt.Sprintf("%d more results are left out, since GitHub takes at most %d; -o json has them all", len(all)-kept, maxSARIFResults)
		all = append(all[:kept], annotation{rule: "plan.truncated", severity: all[kept].severity, message: message})
	}
	for _, a := range all {
		rule := sarifRule{a.rule, sarifText{"gitopsctl: " + oneLine(a.rule)}}
		if !slices.Contains(driver.Rules, rule) {
			driver.Rules = append(driver.Rules, rule)
		}
		// GitHub refuses a result without a location, so one that has no file gets the repository.
		var location sarifLocation
		location.Physical.Artifact.URI = (&url.URL{Path: cmp.Or(a.file, ".")}).String()
		location.Physical.Region.StartLine = max(a.line, 1)
		message := sarifText{escapeSARIF.Replace(Printable(a.message))}
		run.Results = append(run.Results, sarifResult{a.rule, a.severity, message, []sarifLocation{location}})
	}
	return sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}}
}
