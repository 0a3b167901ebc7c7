// Package berthv1connect has the API's Connect clients and handlers, generated from
// proto/berth/v1.
package berthv1connect
