package engine

import (
	"cmp"

	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

type (
	// Growth is the nodes that an answer counts on, beyond those that are ready.
	Growth = supply.Growth
	// Addition is some nodes of one kind.
	Addition = supply.Addition
)

// HoursInAMonth turns an hourly price into a monthly one.
const HoursInAMonth = supply.HoursInAMonth

// Catalog is instance types with their prices. Any number of questions may share it.
type Catalog struct{ types *supply.Catalog }

// ReadCatalog reads kwok's JSON list of instance types, or the text of Karpenter's metrics.
func ReadCatalog(source manifest.Source) (*Catalog, error) {
	c := new(Catalog)
	text, err := source.Text()
	if err == nil {
		c.types, err = supply.ReadCatalog(text)
	}
	if err != nil {
		return nil, words.Errorf("%s: %w", cmp.Or(source.Name, "the catalogue"), err)
	}
	return c, nil
}

func (q *Question) catalog() *supply.Catalog { return cmp.Or(q.Catalog, new(Catalog)).types }
