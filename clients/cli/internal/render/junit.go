package render

import (
	"encoding/xml"
	"strings"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// The part of JUnit's format that GitLab reads.
type (
	junitSuite struct {
		XMLName  xml.Name    `xml:"testsuite"`
		Name     string      `xml:"name,attr"`
		Tests    int         `xml:"tests,attr"`
		Failures int         `xml:"failures,attr"`
		Errors   int         `xml:"errors,attr"`
		Cases    []junitCase `xml:"testcase"`
	}
	junitCase struct {
		Class   string        `xml:"classname,attr"`
		Name    string        `xml:"name,attr"`
		File    string        `xml:"file,attr,omitempty"`
		Failure *junitProblem `xml:"failure"`
		Error   *junitProblem `xml:"error"`
		Output  string        `xml:"system-out,omitempty"`
	}
	junitProblem struct {
		Type string `xml:"type,attr"`
		Text string `xml:",chardata"`
	}
)

// GateJUnit writes a test for each workload. An unknown is an error, so that it does not pass.
func GateJUnit(p *Printer, r *berthv1.GateResponse) error {
	suite := junitSuite{Name: "berth gate", Tests: len(r.GetWorkloads())}
	for _, w := range r.GetWorkloads() {
		var lines []string
		for _, f := range w.GetFindings() {
			for _, line := range gateText(w, f) {
				lines = append(lines, string(plain(line)))
			}
		}
		c, text := junitCase{Class: "berth gate", Name: string(plain(w.GetName())), File: string(plain(w.GetSource()))}, strings.Join(lines, "\n")
		switch w.GetVerdict() {
		case fails:
			c.Failure, suite.Failures = &junitProblem{w.GetFindings()[0].GetRule(), text}, suite.Failures+1
		case unknown:
			c.Error, suite.Errors = &junitProblem{w.GetFindings()[0].GetRule(), text}, suite.Errors+1
		default:
			c.Output = text
		}
		suite.Cases = append(suite.Cases, c)
	}
	data, err := xml.MarshalIndent(suite, "", "  ")
	p.write([]byte(xml.Header + string(data) + "\n"))
	return err
}
