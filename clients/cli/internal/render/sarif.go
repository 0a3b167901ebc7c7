package render

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// sarif is an object of a SARIF 2.1.0 log.
type sarif = map[string]any

// GitHub refuses a run of more than 25,000 results, or a log of more than 10 MB once
// compressed. Messages are cut so that text which does not compress at all stays below that.
const (
	maxResults     = 25_000
	maxMessage     = 2_000
	maxAllMessages = 6 << 20
)

// sarifLog is the part of the format that GitHub's code scanning reads.
type sarifLog struct {
	rules, results []sarif
	index          map[string]int
	size, left     int
}

// sarifFinding is one result. id is the same for as long as it is the same finding.
type sarifFinding struct {
	id, rule, level, object, text, file string
	line                                int32
}

func (l *sarifLog) addRule(id string, rule sarif) {
	if l.index == nil {
		l.index = map[string]int{}
	}
	if _, known := l.index[id]; !known {
		rule["id"], l.index[id], l.rules = id, len(l.rules), append(l.rules, rule)
	}
}

// add takes findings the gravest first, and counts those for which there is no room.
func (l *sarifLog) add(f sarifFinding) {
	// In a message, "[text](target)" is a link.
	text := shortened(strings.ReplaceAll(f.object+": "+f.text, "](", "] ("), maxMessage)
	if l.size += len(text); len(l.results) == maxResults || l.size > maxAllMessages {
		l.left++
		return
	}
	fingerprints := sarif{"berthFinding/v1": f.id}
	place := &url.URL{Path: filepath.ToSlash(filepath.Clean(f.file))}
	switch {
	// GitHub refuses a result that is in no file, and could not compute its hash.
	case f.file == "" || f.file == StdinName:
		digest := sha256.Sum256([]byte(f.id))
		place.Path, fingerprints["primaryLocationLineHash"] = f.object, hex.EncodeToString(digest[:8])+":1"
	case filepath.IsAbs(f.file):
		place.Scheme, place.Path = "file", "/"+strings.TrimPrefix(place.Path, "/")
	}
	l.results = append(l.results, sarif{
		"ruleId":              f.rule,
		"ruleIndex":           l.index[f.rule],
		"level":               f.level,
		"message":             sarif{"text": text},
		"partialFingerprints": fingerprints,
		"locations": []sarif{{
			"physicalLocation": sarif{"artifactLocation": sarif{"uri": place.String()}, "region": sarif{"startLine": max(f.line, 1)}},
			"logicalLocations": []sarif{{"fullyQualifiedName": f.object, "kind": "resource"}},
		}},
	})
}

func (l *sarifLog) write(p *Printer) error {
	driver := sarif{"name": "Berth", "version": version(), "informationUri": "https://github.com/berthproject/berth", "rules": append([]sarif{}, l.rules...)}
	run := sarif{"tool": sarif{"driver": driver}, "results": append([]sarif{}, l.results...)}
	if l.left > 0 {
		text := fmt.Sprintf("The %d least grave findings are left out, to stay within GitHub's limits. -o json has them all.", l.left)
		run["invocations"] = []sarif{{"executionSuccessful": true, "toolExecutionNotifications": []sarif{{"level": "warning", "message": sarif{"text": text}}}}}
	}
	data, err := json.MarshalIndent(sarif{"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": []sarif{run}}, "", "  ")
	if err != nil {
		return err
	}
	p.write(append(escapeControls(data), '\n'))
	return nil
}

var sarifLevels = map[string]string{"low": "note", "medium": "warning", "high": "error"}

// AuditSARIF writes an audit's findings.
func AuditSARIF(p *Printer, r *berthv1.AuditResponse) error {
	var log sarifLog
	for _, rule := range r.GetRules() {
		log.addRule(rule.GetId(), sarif{
			"shortDescription":     sarif{"text": rule.GetSummary()},
			"fullDescription":      sarif{"text": rule.GetSummary() + " " + rule.GetRemedy()},
			"help":                 sarif{"text": rule.GetRemedy()},
			"defaultConfiguration": sarif{"level": sarifLevels[severityText(rule.GetSeverity())], "enabled": rule.GetEnabled()},
			"properties":           sarif{"tags": []string{rule.GetGroup()}},
		})
	}
	for _, f := range r.GetFindings() {
		log.add(sarifFinding{
			id: f.GetId(), rule: f.GetRule(), level: sarifLevels[severityText(f.GetSeverity())], object: objectText(f.GetObject()),
			text: strings.Join(f.GetEvidence(), "; ") + ".", file: f.GetFile(), line: f.GetLine(),
		})
	}
	return log.write(p)
}

// GateSARIF writes a gate's findings.
func GateSARIF(p *Printer, r *berthv1.GateResponse) error {
	var log sarifLog
	levels := map[berthv1.Verdict]string{fails: "error", unknown: "warning", passes: "note"}
	for _, w := range r.GetWorkloads() {
		for _, f := range w.GetFindings() {
			title := sarif{"text": sentence(strings.ReplaceAll(f.GetRule(), "-", " "))}
			log.addRule(f.GetRule(), sarif{"shortDescription": title, "fullDescription": title, "help": sarif{"text": "The manual's page on the gate describes this finding."}})
			log.add(sarifFinding{
				id: f.GetRule() + ":" + w.GetName(), rule: f.GetRule(), level: levels[f.GetVerdict()], object: w.GetName(),
				text: strings.Join(gateText(w, f), " "), file: w.GetSource(), line: w.GetLine(),
			})
		}
	}
	return log.write(p)
}
