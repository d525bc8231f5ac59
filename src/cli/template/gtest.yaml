# The suite's settings. Every key is optional.

# timeout: 60            # seconds for each case
# max_buffer_gib: 4      # buffers in one case

# known_failures:        # by driver; a listed case that passes fails the run
#   llvmpipe:
#     - case: cases/first.gtest
#       reason: why it fails there
