package render

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"path/filepath"
	"strings"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// sarif is an object of a SARIF 2.1.0 log.
type sarif = map[string]any

var sarifLevels = map[string]string{"low": "note", "medium": "warning", "high": "error"}

// AuditSARIF writes the part of the format that GitHub's code scanning reads.
func AuditSARIF(p *Printer, r *berthv1.AuditResponse) error {
	rules, results, index := []sarif{}, []sarif{}, map[string]int{}
	for i, rule := range r.GetRules() {
		index[rule.GetId()] = i
		rules = append(rules, sarif{
			"id":                   rule.GetId(),
			"shortDescription":     sarif{"text": rule.GetSummary()},
			"fullDescription":      sarif{"text": rule.GetSummary() + " " + rule.GetRemedy()},
			"help":                 sarif{"text": rule.GetRemedy()},
			"defaultConfiguration": sarif{"level": sarifLevels[severityText(rule.GetSeverity())], "enabled": rule.GetEnabled()},
			"properties":           sarif{"tags": []string{rule.GetGroup()}},
		})
	}
	for _, f := range r.GetFindings() {
		results = append(results, sarifResult(f, index[f.GetRule()]))
	}
	data, err := json.MarshalIndent(sarif{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json",
		"version": "2.1.0",
		"runs": []sarif{{
			"tool":    sarif{"driver": sarif{"name": "Berth", "version": version(), "informationUri": "https://github.com/berthproject/berth", "rules": rules}},
			"results": results,
		}},
	}, "", "  ")
	if err != nil {
		return err
	}
	p.write(append(escapeControls(data), '\n'))
	return nil
}

func sarifResult(f *berthv1.AuditFinding, ruleIndex int) sarif {
	object := objectText(f.GetObject())
	fingerprints := sarif{"berthFinding/v1": f.GetId()}
	place := &url.URL{Path: filepath.ToSlash(filepath.Clean(f.GetFile()))}
	switch {
	// GitHub refuses a result that is in no file, and could not compute its hash.
	case f.GetFile() == "" || f.GetFile() == StdinName:
		digest := sha256.Sum256([]byte(f.GetId()))
		place.Path, fingerprints["primaryLocationLineHash"] = object, hex.EncodeToString(digest[:8])+":1"
	case filepath.IsAbs(f.GetFile()):
		place.Scheme, place.Path = "file", "/"+strings.TrimPrefix(place.Path, "/")
	}
	// In a message, "[text](target)" is a link.
	text := strings.ReplaceAll(object+": "+strings.Join(f.GetEvidence(), "; ")+".", "](", "] (")
	return sarif{
		"ruleId":              f.GetRule(),
		"ruleIndex":           ruleIndex,
		"level":               sarifLevels[severityText(f.GetSeverity())],
		"message":             sarif{"text": text},
		"partialFingerprints": fingerprints,
		"locations": []sarif{{
			"physicalLocation": sarif{"artifactLocation": sarif{"uri": place.String()}, "region": sarif{"startLine": max(f.GetLine(), 1)}},
			"logicalLocations": []sarif{{"fullyQualifiedName": object, "kind": "resource"}},
		}},
	}
}
