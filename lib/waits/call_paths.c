/* Sorts call paths by their last frame, and names the time between spans. */
#include "waits/call_paths.h"
#include "calltree/frame_names.h"
#include "calltree/function_frames.h"
#include "waits/waits.h"

static unsigned
traits_of(const struct rp_mpi_call *call)
{
	unsigned blocks = call->request ? 0 : RP_CALL_BLOCKS;

	if (call->role == RP_STARTS_MPI || call->role == RP_ENDS_MPI)
		return call->role == RP_STARTS_MPI ? RP_CALL_INIT : RP_CALL_FINALIZE;
	switch (call->act) {
	case RP_SENDS:
	case RP_EXCHANGES:
	case RP_JOINS:
		return blocks;
	case RP_RECEIVES:
		if (!call->count)
			return RP_CALL_BLOCKS | RP_CALL_LOOKS | (call->flag ? RP_CALL_POLLS : 0);
		return blocks || call->persistent ? blocks : RP_CALL_POSTS_RECEIVE;
	case RP_WAITS:
	case RP_PEEKS:
		return RP_CALL_BLOCKS | RP_CALL_COMPLETES |
		       (call->flag ? RP_CALL_LOOKS | RP_CALL_POLLS : 0);
	default:
		return rp_str_among(rp_str(call->fortran),
		                    "mrecv win_fence win_start win_complete win_wait win_lock* "
		                    "win_unlock* win_flush* buffer_detach")
		           ? RP_CALL_BLOCKS
		           : 0;
	}
}

struct rp_call_path
rp_call_of_frame(struct rp_str text)
{
	struct rp_frame frame = rp_frame_split(text);
	struct rp_call_path path = {0};
	struct rp_buf name = {0};

	if (rp_name_mpi_call(&name, frame.name) || rp_str_is(frame.type, "mpi")) {
		path.call = rp_mpi_call_find(rp_buf_str(&name));
		path.traits = RP_CALL_MPI | (path.call ? traits_of(path.call) : 0);
	}
	rp_buf_free(&name);
	return path;
}

static bool
is_users(struct rp_str frame)
{
	enum rp_frame_class class = rp_frame_class_of(rp_frame_split(frame));

	return class == RP_FRAME_MEASURED || class == RP_FRAME_FUNCTION;
}

struct rp_call_path
rp_call_path_add(struct rp_tree *tree, struct rp_str path)
{
	uint32_t whole = rp_tree_add(tree, path), node = whole;
	struct rp_call_path found;

	while (node != RP_ROOT && !is_users(rp_tree_frame(tree, node)))
		node = rp_tree_parent(tree, node);
	if (node == RP_ROOT)
		return (struct rp_call_path){.node = whole};
	found = rp_call_of_frame(rp_tree_frame(tree, node));
	found.node = node;
	return found;
}

bool
rp_frame_is_unnamed(struct rp_str text)
{
	return rp_unnamed_function_module(rp_frame_split(text)).n > 0;
}

uint32_t
rp_named_caller(const struct rp_tree *tree, uint32_t node)
{
	do
		node = rp_tree_parent(tree, node);
	while (node != RP_ROOT && rp_frame_is_unnamed(rp_tree_frame(tree, node)));
	return node;
}

uint32_t
rp_call_path_before(struct rp_tree *tree, uint32_t next)
{
	struct rp_frame frame =
	    rp_frame_split(next == RP_ROOT ? RP_STR("MPI_Finalize") : rp_tree_frame(tree, next));
	struct rp_buf text = {0};
	uint32_t node;

	rp_buf_printf(&text, RP_CODE_BEFORE "%.*s", RP_FMT(frame.name));
	if (frame.place.n)
		rp_buf_printf(&text, "|%.*s", RP_FMT(frame.place));
	node = rp_tree_child(tree, next == RP_ROOT ? RP_ROOT : rp_tree_parent(tree, next),
	                     rp_buf_str(&text));
	rp_buf_free(&text);
	return node;
}
