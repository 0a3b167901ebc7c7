package render

import (
	"iter"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// ExportYAML prints the parts of an export as they arrive, a document for each object.
func ExportYAML(p *Printer, parts iter.Seq2[*berthv1.ExportResponse, error]) error {
	for part, err := range parts {
		if err != nil {
			return err
		}
		p.printf("---\n")
		if err := Manifests(p, part.GetObjects()); err != nil {
			return err
		}
	}
	return nil
}

// ExportJSON prints them as one Kubernetes List, which an error leaves unclosed.
func ExportJSON(p *Printer, parts iter.Seq2[*berthv1.ExportResponse, error]) error {
	const opening = `{"apiVersion": "v1", "kind": "List", "items": [`
	before := opening
	for part, err := range parts {
		if err != nil {
			return err
		}
		for _, object := range part.GetObjects() {
			p.write(escapeControls([]byte(before + "\n" + object.GetJson())))
			before = ","
		}
		if p.failure != nil {
			return p.failure
		}
	}
	if before == opening {
		p.printf(opening)
	}
	p.printf("\n]}\n")
	return nil
}
