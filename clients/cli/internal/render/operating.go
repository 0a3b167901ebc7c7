package render

import "runtime/debug"

// Saved prints what a backup holds.
func Saved(p *Printer, revision uint64, path string) {
	p.printf("Saved revision %d in %s.\n", revision, path)
}

// Restored prints what a new data folder holds.
func Restored(p *Printer, revision uint64, dataDir string) {
	p.printf("Restored revision %d in %s.\n", revision, dataDir)
}

// Sound prints that a check found no damage.
func Sound(p *Printer, revision uint64) { p.printf("Sound, at revision %d.\n", revision) }

// Version prints the version of Berth, and of the Kubernetes that it models.
func Version(p *Printer) { p.printf("berth %s, modelling kube-scheduler 1.34 to 1.37\n", version()) }

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "(unknown)"
}
