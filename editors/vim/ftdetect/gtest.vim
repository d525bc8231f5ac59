autocmd BufNewFile,BufRead *.gtest,*.gtinc setfiletype gtest
