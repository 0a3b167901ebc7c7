package main

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	loadTime   = time.Second
	loadRounds = 5 // a ratio's two sides take turns, so that noise falls on both
)

// load has several callers make one call after another for loadTime, numbered
// from zero. It returns their rate, and the seconds that each call took.
func load(ctx context.Context, callers int, call func(ctx context.Context, i int) error) (rate float64, took []float64, err error) {
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	start, each := time.Now(), make([][]float64, callers)
	for caller := range callers {
		group.Go(func() error {
			for began := time.Now(); began.Sub(start) < loadTime; began = time.Now() {
				if err := call(ctx, int(next.Add(1)-1)); err != nil {
					return err
				}
				each[caller] = append(each[caller], time.Since(began).Seconds())
			}
			return nil
		})
	}
	err = group.Wait()
	elapsed := time.Since(start)
	for _, some := range each {
		took = append(took, some...)
	}
	return float64(len(took)) / elapsed.Seconds(), took, err
}

// paced is load for calls that start at a steady rate, without waiting for those
// before them.
func paced(ctx context.Context, perSecond int, call func(context.Context) error) (rate float64, took []float64, err error) {
	group, ctx := errgroup.WithContext(ctx)
	start, interval := time.Now(), time.Second/time.Duration(perSecond)
	took = make([]float64, loadTime/interval)
	for i := range took {
		due := start.Add(time.Duration(i) * interval)
		time.Sleep(time.Until(due))
		group.Go(func() error {
			err := call(ctx)
			took[i] = time.Since(due).Seconds()
			return err
		})
	}
	err = group.Wait()
	return float64(len(took)) / time.Since(start).Seconds(), took, err
}

// series is the rounds of one side.
type series struct{ rates, took []float64 }

func (s *series) add(rate float64, took []float64, err error) error {
	s.rates, s.took = append(s.rates, rate), append(s.took, took...)
	return err
}

func (s *series) rate() float64 { return quantile(s.rates, 0.5) }

func (s *series) String() string {
	return short(s.rate()) + "/s, p99 " + short(quantile(s.took, 0.99)*1e3) + " ms"
}
