package expander

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"go.yaml.in/yaml/v3"
)

// prices are those of one node, by node group or by instance type.
type prices map[string]float64

func (p prices) of(group, instanceType string) (price float64, ok bool) {
	price, ok = p[group]
	if !ok {
		price, ok = p[instanceType]
	}
	return price, ok
}

// readPrices reads a YAML or JSON map. No path means no prices.
func readPrices(path string) (prices, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read prices: %w", err)
	}
	defer file.Close()
	all := prices{}
	for decoder := yaml.NewDecoder(file); ; {
		var document map[string]*float64 // a price that is left blank must not read as free
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, fmt.Errorf("read prices from %s: %w", path, err)
		}
		for name, price := range document {
			if price == nil || *price < 0 || math.IsNaN(*price) || math.IsInf(*price, 0) {
				return nil, fmt.Errorf("%s: the price of %q must be a number such as 0.34", path, name)
			}
			all[name] = *price
		}
	}
}
