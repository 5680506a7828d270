/* The exception that ended a script. Python keeps it in sys.last_value until it has shut down. */
#include "python/locations.h"
#include "python/objects.h"

enum { LONGEST_TRACEBACK = 1 << 13, LONGEST_MESSAGE = 200 };

static bool
starts_script(struct rp_python *python, struct rp_python_frame frame)
{
	const struct rp_python_location *location = rp_python_locate(python, frame, false);

	return location && rp_str_among(location->name, "<module> _run_module_as_main");
}

static struct rp_python_frame
frame_of(const struct rp_python *python, const struct rp_python_head *traceback)
{
	const struct rp_python_layout *layout = &python->layout;
	uint64_t frame = rp_python_word(traceback, RP_PY_TRACEBACK_FRAME);

	if (layout->frame.in_frame_object)
		frame = rp_target_word(&python->target, frame + layout->frame.in_frame_object);
	return rp_python_frame_at(
	    python, rp_target_word(&python->target, frame + layout->frame.code) & ~UINT64_C(7),
	    rp_python_int(traceback, RP_PY_TRACEBACK_LASTI));
}

static bool
add_traceback(struct rp_python *python, uint64_t at, struct rp_buf *path)
{
	struct rp_python_frame caller = {0}; /* if it is the user's */
	struct rp_python_head entry;

	for (int depth = 0; at && depth < LONGEST_TRACEBACK; depth++) {
		const struct rp_python_location *location;

		if (!rp_python_is(python, at, "traceback") ||
		    !rp_python_read_head(python, at, RP_PY_TRACEBACK_LASTI + 4, &entry) ||
		    !(location = rp_python_locate(python, frame_of(python, &entry), false)) ||
		    (depth == 0 && !starts_script(python, frame_of(python, &entry))))
			return false;
		if (caller.code.address && location->is_library)
			rp_python_add_callee(path, python, caller);
		rp_python_add_frame(path, location, RP_PYTHON_SNAPSHOT);
		caller =
		    location->is_library ? (struct rp_python_frame){0} : frame_of(python, &entry);
		at = rp_python_word(&entry, RP_PY_TRACEBACK_NEXT);
	}
	if (caller.code.address)
		rp_python_add_callee(path, python, caller);
	return path->n > 0;
}

/* The first line of the first argument that is a string: OSError's comes after a number. */
static void
add_message(const struct rp_python *python, uint64_t exception, struct rp_buf *text)
{
	uint64_t arguments = rp_target_word(&python->target, exception + RP_PY_EXCEPTION_ARGS);
	struct rp_buf message = {0};
	struct rp_str rest, line;

	if (!rp_python_add_string(python, rp_python_tuple_item(python, arguments, 0), &message))
		rp_python_add_string(python, rp_python_tuple_item(python, arguments, 1), &message);
	rest = rp_str_trim(rp_buf_str(&message));
	line = rp_str_cut(&rest, '\n');
	rp_buf_adds(text, line.n ? ": " : "");
	rp_buf_add(text, rp_str_head(line, LONGEST_MESSAGE));
	rp_buf_adds(text, line.n > LONGEST_MESSAGE ? "..." : "");
	rp_buf_free(&message);
}

/* Test runners and notebooks also set sys.last_value, and go on. So the script must have ended. */
bool
rp_python_exception(struct rp_python *python, const struct rp_python_stack *main,
                    struct rp_buf *text, struct rp_buf *traceback)
{
	const struct rp_target *target = &python->target;
	const struct rp_python_layout *layout = &python->layout;
	uint64_t interpreter, exception;

	text->n = traceback->n = 0;
	if (main->is_cut ||
	    (main->frames.n && starts_script(python, main->frames.v[main->frames.n - 1])))
		return false;
	interpreter = rp_target_word(target, python->runtime + layout->roots.interpreters);
	exception = rp_python_dict_get(
	    python, rp_target_word(target, interpreter + layout->roots.sysdict), "last_value");
	if (!exception || rp_python_is(python, exception, "NoneType") ||
	    !add_traceback(python, rp_target_word(target, exception + layout->object.traceback),
	                   traceback) ||
	    !rp_python_add_type_name(python, exception, text))
		return false;
	add_message(python, exception, text);
	return true;
}
