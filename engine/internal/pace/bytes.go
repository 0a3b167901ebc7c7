package pace

// What work holds for each thing that it handles, for a snapshot's Afford. They are rounded up
// from the heap of large questions.
const (
	// ObjectBytes is for an object that is put in a fork.
	ObjectBytes = 2 << 10
	// ReplicaBytes is for a pod that shares its template, with its decision.
	ReplicaBytes = 1200
	// CopyBytes is for a pod that has a template of its own.
	CopyBytes = 8 << 10
	// CopyGrowth is for each encoded byte of that template.
	CopyGrowth = 6
	// StoryBytes is for a pod that a simulation follows.
	StoryBytes = 8 << 10
	// OfferBytes is for a kind of node that a pool may start.
	OfferBytes = 320
	// TemplateBytes is for a kind of node that a plan may add, with its daemons.
	TemplateBytes = 64 << 10
)
