package render

import "time"

// Progress reports on work once it has taken a while: in place on a terminal, and a
// line now and then in a log. Call the result to stop it.
func Progress(p *Printer, describe func() string) (stop func()) {
	interval, format := 5*time.Second, "%s (%s)\n"
	if p.terminal {
		interval, format = time.Second, "\r\x1b[K%s (%s)"
	}
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		start, ticker, shown := time.Now(), time.NewTicker(interval), false
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				p.printf(format, describe(), time.Since(start).Round(time.Second))
				shown = true
			case <-done:
				if shown && p.terminal {
					p.printf("\r\x1b[K")
				}
				return
			}
		}
	}()
	return func() { close(done); <-stopped }
}
