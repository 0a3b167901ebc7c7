package toproto

import (
	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Growth returns nil if an answer counts on no node, and nothing stops one.
func Growth(g *engine.Growth) *berthv1.Growth {
	if len(g.Add)+len(g.Starting)+len(g.Stopped) == 0 {
		return nil
	}
	cost, whole := g.HourlyCost()
	return &berthv1.Growth{
		Add: Each(g.Add, purchase), HourlyCost: cost, MonthlyCost: cost * engine.HoursInAMonth, Unpriced: !whole,
		Starting: g.Starting, Stopped: g.Stopped, Assumed: g.Assumed,
	}
}

func purchase(a *engine.Addition) *berthv1.Purchase {
	return &berthv1.Purchase{
		Template: a.Template, Count: int32(a.Count), Manifest: a.Manifest,
		Pool: a.Pool, InstanceType: a.InstanceType, Zone: a.Zone, CapacityType: a.CapacityType, HourlyPrice: a.HourlyPrice,
	}
}
