package peer

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	corev1 "k8s.io/api/core/v1"
)

// Remote is a Peer in another program, which may be of another version. Only Judge
// waits for it, and so reports what went wrong with the calls before.
type Remote struct {
	program *exec.Cmd
	input   io.Closer
	unsent  *bufio.Writer
	calls   *gob.Encoder
	replies *gob.Decoder
}

type call struct {
	Method  string
	Object  *packed
	Name    string // a key, or a node
	Victims []string
}

type reply struct {
	Verdict Verdict
	Error   string
}

// Start runs a program that calls Serve. The caller must Close it.
func Start(path string, options Options) (*Remote, error) {
	program := exec.Command(path)
	program.Stderr = os.Stderr
	input, inputErr := program.StdinPipe()
	output, outputErr := program.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, program.Start()); err != nil {
		return nil, err
	}
	r := &Remote{program: program, input: input, unsent: bufio.NewWriterSize(input, 1<<16), replies: gob.NewDecoder(output)}
	r.calls = gob.NewEncoder(r.unsent)
	return r, r.calls.Encode(options)
}

// Close ends the program, which has said on its standard error if it failed.
func (r *Remote) Close() { _, _ = r.input.Close(), r.program.Wait() }

func (r *Remote) send(c call, object Object) (err error) {
	if object != nil {
		if c.Object, err = pack(object); err != nil {
			return err
		}
	}
	return r.calls.Encode(c)
}

// Put is Peer's.
func (r *Remote) Put(object Object) error { return r.send(call{Method: "put"}, object) }

// Delete is Peer's.
func (r *Remote) Delete(key string) error { return r.send(call{Method: "delete", Name: key}, nil) }

// Clear is Peer's.
func (r *Remote) Clear() error { return r.send(call{Method: "clear"}, nil) }

// Assume is Peer's.
func (r *Remote) Assume(pod *corev1.Pod, node string) error {
	return r.send(call{Method: "assume", Name: node}, pod)
}

// Evict is Peer's.
func (r *Remote) Evict(preemptor *corev1.Pod, node string, victims []string) error {
	return r.send(call{Method: "evict", Name: node, Victims: victims}, preemptor)
}

// Trial is Peer's.
func (r *Remote) Trial(try func() error) error {
	return errors.Join(r.send(call{Method: "try"}, nil), try(), r.send(call{Method: "undo"}, nil))
}

// Judge is Peer's.
func (r *Remote) Judge(pod *corev1.Pod) (*Verdict, error) {
	if err := errors.Join(r.send(call{Method: "judge"}, pod), r.unsent.Flush()); err != nil {
		return nil, err
	}
	var answer reply
	if err := r.replies.Decode(&answer); err != nil {
		return nil, fmt.Errorf("hear from %s: %w", r.program.Path, err)
	}
	if answer.Error != "" {
		return nil, errors.New(answer.Error)
	}
	return &answer.Verdict, nil
}

// Serve is the other end of a Remote. It returns when that is closed.
func Serve(in io.Reader, out io.Writer) (err error) {
	s := &server{calls: gob.NewDecoder(in), replies: gob.NewEncoder(out)}
	var options Options
	if err := s.calls.Decode(&options); err != nil {
		return err
	}
	if s.peer, err = New(options); err != nil {
		return err
	}
	defer s.peer.Close()
	if err := s.serve(); !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	return nil
}

type server struct {
	peer    *Peer
	calls   *gob.Decoder
	replies *gob.Encoder
	failed  error // since the last reply
}

// serve returns nil at the end of a trial.
func (s *server) serve() (err error) {
	for err == nil {
		var c call
		switch err = s.calls.Decode(&c); {
		case err != nil, c.Method == "undo":
			return err
		case c.Method == "try":
			err = s.peer.Trial(s.serve)
		default:
			err = s.answer(&c)
		}
	}
	return err
}

func (s *server) answer(c *call) (err error) {
	var object Object
	if c.Object != nil {
		if object, err = c.Object.unpack(); err != nil {
			return err
		}
	}
	switch pod := as[*corev1.Pod](object); c.Method {
	case "put":
		err = s.peer.Put(object)
	case "delete":
		err = s.peer.Delete(c.Name)
	case "clear":
		err = s.peer.Clear()
	case "assume":
		err = s.peer.Assume(pod, c.Name)
	case "evict":
		err = s.peer.Evict(pod, c.Name, c.Victims)
	case "judge":
		verdict, err := s.peer.Judge(pod)
		if err, s.failed = errors.Join(s.failed, err), nil; err != nil {
			return s.replies.Encode(reply{Error: err.Error()})
		}
		return s.replies.Encode(reply{Verdict: *verdict})
	}
	s.failed = errors.Join(s.failed, err)
	return nil
}
